import Type from "typebox";
import { AUDIT_EFFECTS } from "../audit.ts";
import { SOURCES } from "../verdict.ts";
import { BoundaryResult } from "./boundaries.ts";

const text = Type.String();
const texts = Type.Array(text);
const textOrNull = Type.Union([text, Type.Null()]);

export const Baseline = Type.Object(
  {
    hookcellReport: Type.Literal(1, { description: "The version of this format." }),
    at: text,
    hooks: Type.Array(
      Type.Object({
        id: text,
        source: text,
        plugin: textOrNull,
        event: text,
        matcher: textOrNull,
        command: text,
        digest: text,
        runningDigest: textOrNull,
        reach: texts,
        pendingReach: texts,
        runBareBy: textOrNull,
      }),
    ),
    extensions: Type.Array(Type.Object({ name: text, kinds: texts })),
    policy: Type.Object({
      settings: Type.Optional(Type.Array(Type.Object({ key: text, value: Type.Unknown() }))),
      lists: Type.Object({ mask: Type.Array(Type.Object({ value: text })) }),
    }),
    sandbox: Type.Optional(Type.Object({ state: text, backend: Type.Optional(text) })),
    boundaries: Type.Union([Type.Array(BoundaryResult), Type.Null()]),
  },
  { description: "What `hookcell report --against` reads of an earlier report." },
);

const AuditedHook = Type.Object({
  id: text,
  source: Type.Enum(SOURCES),
  event: text,
  command: text,
  digest: Type.Union([Type.String({ pattern: "^sha256:[0-9a-f]{64}$" }), Type.Null()]),
  plugin: textOrNull,
  runCount: Type.Integer(),
  grants: texts,
  changes: Type.Array(
    Type.Object({ effect: Type.Enum(AUDIT_EFFECTS), detail: text, grant: textOrNull, runCount: Type.Integer() }),
  ),
});

/** Optional fields are absent from the reports of earlier releases. */
export const MachineReport = Type.Object(
  {
    hookcellReport: Baseline.properties.hookcellReport,
    version: text,
    at: text,
    machine: text,
    machineId: Type.Optional(textOrNull),
    user: Type.Optional(text),
    project: text,
    sandbox: Type.Object({ state: text, backend: Type.Optional(text) }),
    gateways: Type.Array(Type.Object({ agent: text, warnings: Type.Optional(texts), bypasses: Type.Optional(texts) })),
    plugins: Type.Optional(
      Type.Array(Type.Object({ name: text, version: textOrNull, digest: textOrNull, root: text })),
    ),
    audit: Type.Optional(Type.Union([Type.Object({ hooks: Type.Array(AuditedHook) }), Type.Null()])),
    denials: Type.Optional(Type.Array(Type.Object({ id: text, operation: text, target: text }))),
    hooks: Type.Array(
      Type.Object({
        ...Baseline.properties.hooks.items.properties,
        trust: text,
        dialect: text,
        grants: texts,
        removed: Type.Optional(Type.Boolean()),
        unit: Type.Optional(text),
      }),
    ),
  },
  { description: "What `hookcell report --merge` reads of a machine's report." },
);
