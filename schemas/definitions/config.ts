import Type from "typebox";
import { AGENTS } from "../dialects.ts";

const { Optional } = Type;
const createNulFreeString = (description: string) => Type.String({ pattern: "^[^\\x00]*$", description });
const dialect = Optional(Type.Enum(AGENTS, { description: "Whose payloads, units and rules the hooks expect." }));

export const Handler = Type.Object({
  type: Optional(Type.String({ description: "`command` unless set. An `http` handler has the fields of HttpTarget." })),
  command: createNulFreeString("A shell command or, with `args`, a program."),
  args: Optional(Type.Array(createNulFreeString("Passed as it is, with no shell."))),
  shell: Optional(Type.String()),
  name: Optional(Type.String()),
  if: Optional(Type.String({ description: "A permission rule such as `Bash(git push *)`." })),
  async: Optional(Type.Boolean({ description: "Run in the background and decide nothing." })),
  asyncRewake: Optional(Type.Boolean()),
  rewakeMessage: Optional(Type.String()),
  includeWorkspaceRoots: Optional(Type.Boolean({ description: "Adds `workspace_roots` to the payload." })),
  bindResolvedPaths: Optional(Type.Boolean({ description: "Adds `resolved_paths` to the payload of a file tool." })),
  timeout: Optional(Type.Number({ exclusiveMinimum: 0, description: "Seconds; milliseconds in Gemini's dialect." })),
  onFailure: Optional(Type.Enum(["continue", "ask", "block"])),
  statusMessage: Optional(Type.String()),
  env: Optional(
    Type.Record(Type.String(), createNulFreeString("A value."), { propertyNames: { pattern: "^[^=\\x00]+$" } }),
  ),
  additionalContextLimit: Optional(
    Type.Integer({ minimum: 0, description: "In tokens; 0 leaves only the event's limit." }),
  ),
  grants: Optional(Type.Array(Type.String(), { description: "Requested. Only an approval or the policy gives them." })),
  pin: Optional(Type.Array(Type.String(), { description: "Globs of further files that the approval covers." })),
});

/** The fields that an http handler has in place of `command`. */
export const HttpTarget = Type.Object({
  url: Type.String({ description: "Receives the payload in a POST request." }),
  headers: Optional(Type.Record(Type.String(), Type.String(), { description: "A value may contain `$NAME`." })),
  allowedEnvVars: Optional(Type.Array(Type.String(), { description: "The variables that `headers` may contain." })),
});

export const Group = Type.Object({
  matcher: Optional(Type.String()),
  sequential: Optional(Type.Boolean()),
  dialect,
  hosts: Optional(Type.Array(Type.Enum(AGENTS), { description: "Run only for these agents." })),
  movedFrom: Optional(Type.Unknown({ description: "Where `install` took the group from, for `uninstall`." })),
  hooks: Type.Array(Type.Unknown()),
});

export const HooksFile = Type.Object({
  dialect,
  hooks: Optional(
    Type.Record(
      Type.String(),
      Type.Array(Type.Object({ ...Group.properties, hooks: Type.Array(Type.Union([Handler, HttpTarget])) })),
      {
        description: "Groups of handlers, by event.",
      },
    ),
  ),
});
