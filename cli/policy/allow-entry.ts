import { escapeLine } from "../../system/escape.ts";

export interface AllowEntry {
  digest: string;
  /** `undefined` omits the key, which grants nothing and does not claim that nothing is needed. */
  grants: readonly string[] | undefined;
  plugin: string | null | undefined;
}

/** Formats `lines`, which may hold a hook's text, as TOML comments. */
export function formatComments(lines: readonly string[]): string {
  return lines.map((line) => `# ${escapeLine(line, 300)}`).join("\n");
}

export function formatAllowEntry({ digest, grants, plugin }: AllowEntry): string {
  return [
    "[[allow]]",
    `digest = ${formatTomlString(digest)}`,
    ...(grants ? [`grants = [${grants.map(formatTomlString).join(",")}]`] : []),
    ...(plugin ? [`plugin = ${formatTomlString(plugin)}`] : []),
  ].join("\n");
}

/** Escapes every invisible character too, so that the result is safe in a terminal and survives copying. */
export function formatTomlString(text: string): string {
  const escapeCharacter = (character: string): string =>
    /["\\]/.test(character) ? `\\${character}` : `\\U${character.codePointAt(0)?.toString(16).padStart(8, "0")}`;
  return `"${text.toWellFormed().replace(/["\\\p{C}\p{Zl}\p{Zp}]/gu, escapeCharacter)}"`;
}
