import { basename } from "node:path";
import type { SourceFile } from "../../hooks/analysis/sources.ts";

const PARENT_PID = /\$(?:\{|\(\( *)?PPID\b|\bgetppid\b|\b[pP]rocess\.ppid\b/;
const COMMENT_LINE = /^[ \t]*(#|\/\/).*/gm;

/** Returns a warning for the first use of the parent process id in `command` or `files`. */
export function findParentPidWarnings(command: string, files: readonly SourceFile[]): string[] {
  for (const { path, text = "" } of [{ path: "The command", text: command }, ...files]) {
    const [expression] = PARENT_PID.exec(text.replace(COMMENT_LINE, "")) ?? [];
    if (expression)
      return [
        `${basename(path)} uses ${expression.endsWith("PPID") ? "$PPID" : expression}, which is not the agent's process id in the sandbox. To keep state for each session, key it on session_id in the payload.`,
      ];
  }
  return [];
}
