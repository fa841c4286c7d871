import { fileURLToPath } from "node:url";
import { expectSuccess } from "../support.ts";

/** Returns the argv of `claude-program.mjs` or `openai-program.mjs`, which reads `settings`. */
export function getProgramArgv(sdk: "claude" | "openai", settings: object = {}): string[] {
  return [process.execPath, fileURLToPath(import.meta.resolve(`./${sdk}-program.mjs`)), JSON.stringify(settings)];
}

export function approveHooks(harness): Promise<string> {
  return expectSuccess(harness.runHookcell("trust", "--all", "--yes"));
}

export function declareHook(command: string, fields: object = {}, matcher?: string): object[] {
  return [{ matcher, hooks: [{ type: "command", command, ...fields }] }];
}

const printSpecific = (hookEventName: string, fields: object): string =>
  `echo '${JSON.stringify({ hookSpecificOutput: { hookEventName, ...fields } })}'`;
const printRewrite = (command: string): string => printSpecific("PreToolUse", { updatedInput: { command } });

/** Hooks that select their result by a word in the payload. */
export const HOOKS = {
  SessionStart: declareHook("echo start_context"),
  UserPromptSubmit: declareHook(
    "case $(cat) in *forbidden*) echo prompt_reason >&2; exit 2 ;; *) echo prompt_context ;; esac",
  ),
  PreToolUse: [
    ...declareHook(
      `case $(cat) in
        *blocked*) echo block_reason >&2; exit 2 ;;
        *asked*) ${printSpecific("PreToolUse", { permissionDecision: "ask", permissionDecisionReason: "ask_reason" })} ;;
        *original-1*) ${printRewrite("touch rewritten")} ;;
        *original-2*) ${printRewrite("touch sensitive-rewritten")} ;;
        *original-3*) ${printRewrite("touch caller-rewritten")} ;;
        *annotated*) ${printSpecific("PreToolUse", { additionalContext: "tool_context" })} ;;
        *crashed*) exit 1 ;;
        *stopped*) echo '{"continue":false,"stopReason":"stop_reason"}' ;;
      esac`,
      { grants: ["rewrite"] },
      "Bash",
    ),
    // This hook fails on every call that it matches, so that its short timeout cannot affect another call.
    ...declareHook("sleep 600", { timeout: 1, if: "Bash(touch timed-out)" }, "Bash"),
    ...declareHook("echo mcp_reason >&2; exit 2", {}, "mcp__demo__get-sum"),
  ],
  PostToolUse: declareHook("case $(cat) in *withheld*) echo result_reason >&2; exit 2 ;; esac"),
  Stop: declareHook("case $(cat) in *unfinished*) echo continue_reason >&2; exit 2 ;; esac"),
};

/** Returns those of the files `names` that exist in the project. */
export function listExisting(harness, names: string[]): string[] {
  return names.filter((name) => harness.exists(name));
}
