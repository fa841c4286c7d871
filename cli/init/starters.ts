import { readFileSync } from "node:fs";
import { resolvePackagePath } from "../../system/package.ts";
import { renderFile } from "../../templates/render.ts";

export interface Starter {
  /** Alternative `--lang` values for this starter. */
  aliases: readonly string[];
  /** Executables that must be on PATH. The first is the interpreter. */
  programs: readonly [string, ...string[]];
  /** Returns file contents, keyed by path relative to the hook's directory. The first file is the entry point. */
  renderFiles(): Record<string, string>;
}

const readPackageFile = (path: string): string => readFileSync(resolvePackagePath(path), "utf8");

export const STARTERS: Readonly<Record<string, Starter>> = {
  typescript: {
    aliases: ["ts"],
    programs: ["node"],
    renderFiles: () => ({
      "hook.mts": renderFile("starters/hook.mts"),
      "hookcell/hook.mjs": readPackageFile("dist/hook.js"),
      "hookcell/hook.d.mts": readPackageFile("dist/types/hooks/helper/index.d.ts"),
    }),
  },
  python: {
    aliases: ["py", "python3"],
    programs: ["python3"],
    renderFiles: () => ({ "hook.py": renderFile("starters/hook.py") }),
  },
  shell: {
    aliases: ["sh", "bash"],
    programs: ["sh", "jq"],
    renderFiles: () => ({ "hook.sh": renderFile("starters/hook.sh") }),
  },
};
