import type { ProcessResult } from "../../../hooks/runtime/index.ts";
import { runInSandbox } from "../../../hooks/runtime/index.ts";
import { describeDenials } from "../../../policies/denials.ts";
import { KEY_VARIABLES } from "../model/resolve.ts";
import type { Turn } from "../state/turn.ts";
import type { BuiltinWithSchema } from "./builtin.ts";
import { describeExitFailure, execInSandbox, OUTPUT_BYTES } from "./workspace.ts";

const inputSchema = {
  type: "object",
  required: ["command"],
  properties: {
    command: { type: "string" },
    description: { type: "string", description: "What it does, in a few words." },
    timeout: { type: "integer", minimum: 1, maximum: 600_000, description: "Milliseconds. Default: 120000." },
    dangerouslyDisableSandbox: {
      type: "boolean",
      description: "Run outside the sandbox, as for the network or to commit. The user must approve.",
    },
  },
} as const;

/** Linux limits a single argument to 128 KiB (`MAX_ARG_STRLEN`). */
const MAX_COMMAND_BYTES = 127 * 1024;

export const BASH: BuiltinWithSchema<typeof inputSchema> = {
  name: "Bash",
  description:
    "Runs a command in a fresh bash. It can change only the workspace, without .git and agent config, and a private " +
    "/tmp. It has no network, and nothing that it starts outlives it.",
  inputSchema,
  // In a read-only turn, the sandbox itself is read-only.
  readOnly: true,
  approval: (input) =>
    input.dangerouslyDisableSandbox ? "The command would run outside the sandbox, with all of your access." : undefined,
  formatResponse: (stdout) => ({ stdout, stderr: "", interrupted: false }),
  async run({ command, timeout: timeoutMs = 120_000, dangerouslyDisableSandbox: unsandboxed }, turn) {
    if (turn.readOnly && (unsandboxed || turn.thread.dependencies.hooks.policy().settings.sandbox === "off")) {
      return { errorCode: "read-only", text: "This turn may only read, so no command runs outside a sandbox." };
    }
    if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
      return {
        errorCode: "too-long",
        text: `A command has at most ${MAX_COMMAND_BYTES} bytes. Put long text in a file, with Write.`,
      };
    }
    // Redirecting stderr to stdout preserves the order of their lines.
    const argv = ["bash", "-c", `exec 2>&1; ${command}`];
    const exit = unsandboxed
      ? { ...(await runUnsandboxed(turn, argv, timeoutMs)), denials: [] }
      : await execInSandbox(turn.thread, argv, { write: true, timeoutMs, signal: turn.signal, observe: true });
    const response = exit.stdout + exit.stderr;
    const failure = describeExitFailure(exit);
    const text = failure ? `${failure.text}\n${response}`.trimEnd() : response;
    if (exit.denials.length === 0) return failure ? { ...failure, text, response } : response;
    const note = `[The sandbox did not let this command ${describeDenials(exit.denials)}. If the task needs that, set dangerouslyDisableSandbox, which asks the user.]`;
    return { ...failure, text: `${text.trimEnd()}\n${note}`.trimStart(), response };
  },
};

function runUnsandboxed({ thread, signal }: Turn, argv: string[], timeoutMs: number): Promise<ProcessResult> {
  const envEntries = Object.entries(thread.host.env).flatMap(([name, value]) =>
    value === undefined || KEY_VARIABLES.includes(name) ? [] : [[name, value] as const],
  );
  const { cwd } = thread.info;
  return runInSandbox(
    {
      argv,
      cwd,
      env: Object.fromEntries(envEntries),
      access: [],
      network: "host",
      unsandboxed: true,
      heapBytes: 2 ** 40,
    },
    { timeoutMs, outputBytes: OUTPUT_BYTES, signal },
  );
}
