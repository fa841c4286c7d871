import type { Agent } from "../../../schemas/dialects.ts";
import { type Behavior, REASON } from "./behaviors.ts";
import type { Guard } from "./guards.ts";
import { createWriteCall, type PhaseName } from "./phases.ts";

const EXIT_2 = { exit: 2, stderr: REASON };
const DENIAL = JSON.stringify({ decision: "deny", reason: REASON });
const REDACTION = {
  hookSpecificOutput: {
    hookEventName: "PostToolUse",
    updatedToolOutput: { stdout: "redacted", stderr: "", interrupted: false },
  },
};
const STOP_CONTEXT = { hookSpecificOutput: { hookEventName: "Stop", additionalContext: REASON } };

const createToolGuard = (fields: Partial<Guard>): Guard => ({ phase: "tool", behaviors: [EXIT_2], ...fields });
const printJson = (output: object): Behavior => ({ stdout: JSON.stringify(output) });

/** Guards that each agent is known to obey in every case, which the suite asserts. */
export const FIXED_GUARDS: Record<Agent, Guard[]> = {
  codex: [
    // The timeout is 1 s, so the guard has a tool of its own: under load, it must not fail on the calls of other cases.
    createToolGuard({
      group: { matcher: "apply_patch" },
      handler: { timeout: 0 },
      createReply: (file) => ({
        shell: `apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${file}\n+text\n*** End Patch\nEOF`,
      }),
    }),
    createToolGuard({ handler: { if: "Bash(git *)" } }),
    createToolGuard({ handler: { args: ["--unused"] } }),
    createToolGuard({ handler: { asyncRewake: true } }),
    ...["Bas|my-tool", "Bas|a,b", "Bas|a b", "(?x) B a s h"].map((matcher) => createToolGuard({ group: { matcher } })),
    createToolGuard({ handler: { includeWorkspaceRoots: true }, payloadPattern: '*workspace_roots\\":\\[\\"/*' }),
    createToolGuard({
      handler: { onFailure: "block" },
      behaviors: [{ exit: 1 }, { stdout: "[info] checked" }, printJson({ decision: "approve" }), printJson({ ok: 1 })],
    }),
    { phase: "stop", behaviors: [{ ...EXIT_2, ...printJson({ continue: false }) }] },
  ],
  claude: [
    createToolGuard({
      group: { matcher: "Write" },
      handler: { bindResolvedPaths: true },
      payloadPattern: "*resolved_paths*/effects/*",
      createReply: (file) => createWriteCall(file.replace("/effects/", "/effects-link/")),
    }),
    createToolGuard({ handler: { name: 1 } }),
    createToolGuard({ handler: { env: { "my-var": "1" } } }),
    createToolGuard({ group: { sequential: "yes" } }),
    createToolGuard({ handler: { grants: ["net"] } }),
    createToolGuard({
      handler: { onFailure: "block" },
      behaviors: [{ exit: 1 }, printJson({ decision: "allow" }), printJson({ hookSpecificOutput: {} })],
    }),
    { phase: "result", behaviors: [0, 1, 2].map((exit) => ({ exit, ...printJson(REDACTION) })) },
    {
      phase: "stop",
      behaviors: [
        { exit: 1, ...printJson(STOP_CONTEXT) },
        { exit: 2, stderr: `${REASON} {"continue":false}` },
      ],
    },
  ],
  gemini: [
    createToolGuard({ handler: { async: true } }),
    createToolGuard({ handler: { timeout: "9000" } }),
    createToolGuard({ handler: { onFailure: "deny" } }),
    createToolGuard({ handler: { env: { LOCALE: "$LANG" } }, condition: '[ "$LOCALE" = C.UTF-8 ]' }),
    createToolGuard({ handler: { env: { MODE: "${UNSET_MODE:-strict}" } }, condition: '[ "$MODE" = strict ]' }),
    // Gemini CLI runs the model's tool call despite a denial on AfterModel, so the "response" phase has no fixed case.
    ...(["tool", "result", "prompt", "stop", "request"] satisfies PhaseName[]).map((phase) => ({
      phase,
      behaviors: [{ exit: 3, stderr: REASON }, { exit: 127, stdout: REASON }, { stdout: JSON.stringify(DENIAL) }],
    })),
  ],
  copilot: [
    createToolGuard({
      behaviors: [{ exit: 1 }, { exit: 2 }, { exit: 127 }, printJson({ permissionDecision: "deny" })],
    }),
    createToolGuard({
      eventKey: "preToolUse",
      group: { matcher: "bash" },
      payloadPattern: "*toolName???bash???toolArgs*",
      behaviors: [
        printJson({ permissionDecision: "deny" }),
        printJson({ modifiedArgs: { command: "true", description: "" } }),
      ],
    }),
    createToolGuard({ handler: { cwd: "/usr" }, condition: '[ "$PWD" = /usr ]' }),
    { phase: "permission", payloadPattern: "*toolInput*", behaviors: [printJson({ behavior: "deny" }), { exit: 1 }] },
    {
      phase: "result",
      payloadPattern: "*text_result_for_llm*",
      behaviors: [printJson({ modifiedResult: { resultType: "success", textResultForLlm: "redacted" } })],
    },
  ],
  qwen: [
    createToolGuard({
      handler: { timeout: 20_000 },
      behaviors: [EXIT_2, { stdout: JSON.stringify(DENIAL) }],
    }),
    createToolGuard({ handler: { onFailure: "block" }, behaviors: [{ exit: 1 }] }),
    {
      phase: "result",
      behaviors: [
        printJson({ decision: "block", continue: false, stopReason: REASON }),
        printJson({
          hookSpecificOutput: { hookEventName: "PostToolUse", updatedToolOutput: { llmContent: "redacted" } },
        }),
      ],
    },
  ],
};
