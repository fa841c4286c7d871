import { basename } from "node:path";
import { SHELL } from "./interpreters.ts";
import { parseShebang } from "./shebang.ts";

/** Whether the shebang in `fileHead` or, if there is none, the extension of `name` indicates a shell script. */
export function isShellScript(name: string, fileHead: string): boolean {
  const [program] = parseShebang(fileHead.replace(/^\ufeff|\r/g, "")) ?? [];
  return program ? SHELL.test(basename(program)) : /\.(ba|z)?sh$/.test(name);
}

/** Returns a message if CRLF line endings or a byte-order mark in `fileHead` would break the script. */
export function findEncodingError(name: string, fileHead: string, isExecutedDirectly: boolean): string | undefined {
  const isShell = isShellScript(name, fileHead);
  if (/^[^\n]*\r\n/.test(fileHead)) {
    if (isExecutedDirectly && fileHead.startsWith("#!"))
      return "has Windows line ends, which break its #! line. Save it with LF.";
    if (isShell) return "has Windows line ends, which a shell takes as part of each command. Save it with LF.";
  }
  return fileHead.startsWith("\ufeff") && (isExecutedDirectly || isShell)
    ? "starts with a byte-order mark, which breaks its first line. Save it as UTF-8 without one."
    : undefined;
}
