import { statSync } from "node:fs";
import { readFilePrefix } from "../../../system/file-prefix.ts";
import { tryStat } from "../../../system/stat.ts";
import type { RunPlan } from "../../planning/plan.ts";
import { getEffectiveVersion, type ResolvedHook } from "../../session/resolve-hook.ts";
import { parseShebang } from "../../shell/shebang.ts";

const MAX_SOURCE_BYTES = 256 * 1024;

/** A command that passes `scriptPath` and `args` to `prefix`. `source` is the script's text. */
export interface ScriptCommand {
  prefix: readonly string[];
  scriptPath: string;
  args: readonly string[];
  source: string;
}

/**
 * Splits `argv`, which is `words` with placeholders expanded, at the hook's first script. If that is the program, its
 * shebang supplies the prefix.
 */
export function findScriptCommand(
  hook: ResolvedHook,
  { sources: [file] }: RunPlan,
  words: readonly string[],
  argv: readonly string[],
): ScriptCommand | undefined {
  const [script] = getEffectiveVersion(hook).code.scripts;
  if (!script || script.missing || !file || !tryStat(file, statSync)?.isFile()) return undefined;
  const index = words.findIndex(
    (word, wordIndex) =>
      !word.startsWith("-") && (wordIndex > 0 || word.includes("/")) && script.written.endsWith(word),
  );
  const scriptPath = argv[index];
  if (scriptPath === undefined) return undefined;
  const source = readFilePrefix(file, MAX_SOURCE_BYTES);
  const prefix = index > 0 ? argv.slice(0, index) : parseShebang(source);
  return prefix && { prefix, scriptPath, args: argv.slice(index + 1), source };
}
