import Type from "typebox";
import { AGENTS } from "../dialects.ts";

const { Optional } = Type;
const createCountField = (description: string) => Optional(Type.Integer({ minimum: 1, description }));
const createStringListField = (description: string) => Optional(Type.Array(Type.String(), { description }));

export const PolicyFile = Type.Object(
  {
    mode: Optional(
      Type.Enum(["enforce", "audit"], {
        description: "`audit` runs hooks as the agent alone would, and logs what enforcing would change.",
      }),
    ),
    managed_only: Optional(Type.Boolean({ description: "Run only managed hooks and what `allow` names." })),
    on_failure: Optional(
      Type.Enum(["continue", "ask", "block"], { description: "What a gate does when a hook fails." }),
    ),
    sandbox: Optional(
      Type.Enum(["required", "landlock", "off"], {
        description: "`landlock` uses Landlock where bubblewrap cannot start. `off` runs every hook without a sandbox.",
      }),
    ),
    context_overflow: Optional(Type.Enum(["spill", "fail"], { description: "What too much context does." })),
    mask: createStringListField(
      "Paths or globs that no hook may read: absolute, under ~ or $HOME, or relative to the project.",
    ),
    forbid_grants: createStringListField(
      "Grants that no hook gets, whole (`network`) or by name (`env:GITHUB_TOKEN`).",
    ),
    plugins: createStringListField("Plugin directories."),
    allow: Optional(
      Type.Array(
        Type.Object({
          digest: Type.String({ pattern: "^sha256:[0-9a-f]{64}$" }),
          grants: createStringListField("Given."),
          plugin: Optional(
            Type.String({ description: "The plugin that the hook belongs to, as NAME or NAME@MARKET." }),
          ),
        }),
      ),
    ),
    require: Optional(
      Type.Array(
        Type.Object({
          plugin: Type.String({
            pattern: "^[^@\\s]+(@[^@\\s]+)?$",
            description: "NAME@MARKET, or NAME from any source.",
          }),
          agents: Optional(Type.Array(Type.Enum(AGENTS), { minItems: 1, description: "Default: every agent." })),
        }),
        { description: "Gates block while the vetted hooks of one of these plugins cannot run." },
      ),
    ),
    limits: Optional(
      Type.Object({
        timeout_seconds: Optional(Type.Number({ exclusiveMinimum: 0, maximum: 2_000_000, description: "Of one run." })),
        output_bytes: createCountField("Stdout and stderr of one run."),
        heap_bytes: createCountField("Each process of a hook."),
        processes: createCountField("Processes and threads of one sandbox."),
        file_bytes: createCountField("Each file that a sandbox writes."),
        shared_memory_bytes: createCountField("/dev/shm, System V, memfd and shared mappings of one sandbox."),
        cache_bytes: createCountField("Writes of one sandbox to package caches."),
        tmp_bytes: createCountField("One private /tmp."),
        home_bytes: createCountField("One private HOME, with its plugin's data."),
        payload_bytes: createCountField("One event."),
        config_bytes: createCountField("One config file."),
        hook_context_tokens: createCountField("Context or reason of one hook."),
        event_context_tokens: createCountField("Context of all hooks of one event."),
        stop_blocks: createCountField("Blocks by Stop hooks in one turn."),
      }),
    ),
    log: Optional(
      Type.Object({
        payloads: Optional(Type.Boolean({ description: "Store each event's payload with its runs." })),
        retention_days: createCountField("Older runs and decisions are deleted."),
        max_runs: createCountField("The oldest runs past this count are deleted."),
        max_bytes: Optional(
          Type.Integer({ minimum: 2 ** 22, description: "The oldest runs past this size are deleted." }),
        ),
        otlp_endpoint: Optional(
          Type.String({ pattern: "^https?://[^\\s/]", description: "Where to export runs and approvals." }),
        ),
        otlp_headers: Optional(Type.Record(Type.String(), Type.String(), { description: "Sent to the collector." })),
      }),
    ),
  },
  { description: "policy.toml, a file in policy.d, or a user's config.toml." },
);
