import Type from "typebox";
import { AGENTS } from "../dialects.ts";
import { FAILURE_CAUSES, OUTCOMES } from "../verdict.ts";

const { Optional } = Type;
const closed = { additionalProperties: false };
const createStringField = (description: string) => Optional(Type.String({ description }));
const createObjectField = (description: string) =>
  Optional(Type.Record(Type.String(), Type.Unknown(), { description }));
const createSubstringField = (description: string) =>
  Optional(
    Type.Unsafe<string | null>({
      type: ["string", "null"],
      minLength: 1,
      description: `${description} holds this text; null if there must be none.`,
    }),
  );
const hosts = Optional(Type.Array(Type.Enum(AGENTS), { minItems: 1, description: "Run only for these agents." }));

const expectation = Type.Object(
  {
    outcome: Type.Enum(OUTCOMES),
    reason: createSubstringField("The reason"),
    context: createSubstringField("The context for the model"),
    message: createSubstringField("A message for the user"),
    updatedInput: Optional(
      Type.Unsafe<Record<string, unknown> | null>({
        type: ["object", "null"],
        description: "The tool's whole new input; null if it must not be rewritten.",
      }),
    ),
    files: Optional(
      Type.Record(Type.String(), Type.Unsafe<string | null>({ type: ["string", "null"] }), {
        description: "The whole text of files after the run; null for one that must not exist.",
      }),
    ),
    failure: Optional(Type.Enum(FAILURE_CAUSES, { description: "A hook fails for this cause. Otherwise none may." })),
  },
  closed,
);

const oneCase = Type.Object(
  {
    name: Type.String({ minLength: 1 }),
    event: createStringField("By any agent's name for it. Default: the payload's."),
    tool: createStringField("The sample's tool. Default: Bash, or Write with `file`."),
    command: createStringField("The sample's shell command."),
    file: createStringField("The file that the sample's tool touches."),
    prompt: createStringField("The sample's prompt."),
    payload: createObjectField("Fields that replace the sample's. A recorded payload of any agent will do."),
    files: Optional(
      Type.Record(Type.String(), Type.String(), { description: "Texts by path: in the project, or under ~/." }),
    ),
    env: Optional(
      Type.Record(Type.String(), Type.String({ pattern: "^[^\\x00]*$" }), { description: "The agent's variables." }),
    ),
    grants: Optional(Type.Array(Type.String(), { description: "Given besides those that the hooks request." })),
    hosts,
    expect: expectation,
  },
  closed,
);

export const CaseFile = Type.Object(
  { $schema: Optional(Type.String()), hosts, cases: Type.Array(oneCase, { minItems: 1 }) },
  {
    ...closed,
    description: "Cases for `hookcell test`. In any text, {project} and {home} stand for those directories.",
  },
);
