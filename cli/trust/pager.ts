import { spawnSync } from "node:child_process";
import { printLine } from "../terminal.ts";

/** Shows `lines`, which must be escaped, in `$PAGER` or less. Prints them if there is no pager. */
export function showInPager(lines: readonly string[]): void {
  const input = `${lines.join("\n")}\n`;
  const { status } = spawnSync(process.env.PAGER || "less", {
    shell: true,
    input,
    stdio: ["pipe", "inherit", "ignore"],
    // `R` passes colours through.
    env: { ...process.env, LESS: `${process.env.LESS ?? ""} -R` },
  });
  if (status === 126 || status === 127) printLine(input);
}
