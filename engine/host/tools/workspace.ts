import { existsSync } from "node:fs";
import type { ExecOptions, ToolResult } from "../../../extensions/api/index.ts";
import type { Hooks, ProcessResult } from "../../../hooks/runtime/index.ts";
import type { ThreadState } from "../state/thread-state.ts";

export const OUTPUT_BYTES = 16 * 2 ** 20;

type Options = Omit<ExecOptions, "stdin"> & { stdin?: string | Uint8Array; cwd?: string; observe?: boolean };
type CommandResult = Awaited<ReturnType<Hooks["exec"]>>;

/** Runs `argv` in the sandbox that hooks use. `options.write` is ignored in a read-only turn. */
export async function execInSandbox(thread: ThreadState, argv: string[], options: Options): Promise<CommandResult> {
  const { write = false, timeoutMs = 600_000, stdin, signal, observe, cwd = thread.info.cwd } = options;
  const readOnly = thread.turn?.readOnly ?? thread.record.mode === "plan";
  const { hooks } = thread.dependencies;
  if (!hooks.project.mountable) {
    return createNotStartedExit(
      `${thread.info.project} is too broad to mount as a workspace. Start in a project directory.`,
    );
  }
  // If `cwd` is missing, the sandbox falls back to the project root, where relative paths resolve to other files.
  if (!existsSync(cwd))
    return createNotStartedExit(`${cwd}, where commands start, is gone. Writing a file in it makes it again.`);
  return hooks.exec({
    argv,
    cwd,
    write: write && !readOnly,
    home: "tools",
    mounts: [...thread.sharedPaths].filter((path) => existsSync(path)).map((path) => ({ kind: "read", path })),
    outputBytes: OUTPUT_BYTES,
    timeoutMs,
    signal,
    stdin,
    observe,
  });
}

function createNotStartedExit(why: string): CommandResult {
  return { kind: "not-started", why, stdout: "", stderr: "", planted: [], denials: [] };
}

/** Returns the error result for the model, or `undefined` if the command succeeded. Throws if it was cancelled. */
export function describeExitFailure(
  exit: ProcessResult & { planted?: string[] },
): (ToolResult & { errorCode: string }) | undefined {
  if (exit.planted?.length) return { errorCode: "planted-config", text: exit.planted.join("\n") };
  switch (exit.kind) {
    case "exited":
      return exit.code === 0 ? undefined : { errorCode: "exit", text: `Exit code ${exit.code}` };
    case "timeout":
      return { errorCode: "timeout", text: `Killed after ${exit.afterMs} ms.` };
    case "overflow":
      return { errorCode: "overflow", text: `Killed after printing ${exit.limitBytes} bytes.` };
    case "cancelled":
      throw new Error("The command was cancelled.");
    default:
      return { errorCode: exit.kind, text: exit.why };
  }
}
