import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { tryStat } from "../../../system/stat.ts";
import type { ProcessResult } from "../../sandbox/spec.ts";

/** The one line that dash prints for a redirection that it cannot open. The command then has status 2. */
const REDIRECTION_ERROR = /^([^\n]*?): (\d+): cannot (?:create|open) [^\n]*: [A-Z][\w -]+\n?$/;
/** A failed redirection of a special builtin ends the shell. */
const SPECIAL_BUILTIN = /^\s*(exec|:)\s[^;&|]*[<>]/;
const ERREXIT = /^\s*set +-\w*e|^#!.* -\w*e/m;
const FAILING_EXIT = /\bexit +[^0\s]/;
/** The line that dash or bash prints for a file that it cannot open for writing. The shell then skips the command. */
const CREATION_ERROR =
  /^([^\n:]*): (?:(\d+): cannot create|line (\d+):) [^\n]*: (?:Read-only file system|Permission denied|Directory nonexistent|No such file or directory)$/;
/** Matches a simple command whose stderr goes to a file. */
const STDERR_REDIRECTION = /[2&]>>?\s*(?![&>\s]|\/dev\/)|>>?\s*(?!\/dev\/)[^\s>&].*\s2>&1/;
const PRINT_COMMAND = /^\s*((then|else|do|\{)\s+)?(echo|printf|date|cat|tee)\b/;

/**
 * Converts `result` to `not-started` if a failed redirection in `command` or in one of `scripts` decided its exit code:
 * a 2 that is not a refusal, or a 0 for which the shell skipped a program, as in `guard 2>>log || true`.
 */
export function detectFailedRedirection(
  result: ProcessResult,
  command: string,
  scripts: readonly string[],
): ProcessResult {
  if (result.kind !== "exited" || result.stdout !== "" || result.stderr === "") return result;
  const readSource = (name: string): string => {
    const script = scripts.find((path) => basename(path) === basename(name) && tryStat(path)?.isFile());
    return script ? readFileSync(script, "utf8") : command;
  };
  const stderr = result.stderr.slice(0, 5000);
  const hasFailed =
    (result.code === 2 && isRedirectionStatus(stderr, readSource)) ||
    (result.code === 0 && hasSkippedProgram(stderr, readSource));
  if (!hasFailed) return result;
  return { ...result, kind: "not-started", why: "The shell could not open the file of a redirection." };
}

function isRedirectionStatus(stderr: string, readSource: (name: string) => string): boolean {
  const [, name, lineNumber] = REDIRECTION_ERROR.exec(stderr) ?? [];
  if (name === undefined) return false;
  const source = readSource(name);
  const remainder = source
    .split("\n")
    .slice(Number(lineNumber) - 1)
    .join("\n");
  // The shell otherwise continues, and may have reached an `exit 2` that gives no reason.
  return SPECIAL_BUILTIN.test(remainder) || ERREXIT.test(source) || !FAILING_EXIT.test(remainder);
}

/** A command that only appends to a log loses nothing but that write, which is reported as a denial. */
function hasSkippedProgram(stderr: string, readSource: (name: string) => string): boolean {
  return stderr.split("\n").some((errorLine) => {
    const [, name, dashLineNumber, bashLineNumber] = CREATION_ERROR.exec(errorLine) ?? [];
    if (name === undefined) return false;
    const line = readSource(name).split("\n")[Number(dashLineNumber ?? bashLineNumber) - 1] ?? "";
    return line.split(/&&|[|;]/).some((part) => STDERR_REDIRECTION.test(part) && !PRINT_COMMAND.test(part));
  });
}
