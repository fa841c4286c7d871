/** Control characters other than newline and tab, bidirectional controls, and Unicode's default-ignorable characters. */
const INVISIBLE_CHARACTERS =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: the pattern exists to match them
  // biome-ignore lint/suspicious/noMisleadingCharacterClass: each code point is matched separately
  /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2028-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\u{1bca0}-\u{1bca3}\u{1d173}-\u{1d17a}\u{e0000}-\u{e0fff}]+/gu;

/** Joiners and variation selectors, which are kept after an emoji or a non-ASCII letter. */
const SHAPING_CHARACTERS = /^(\u200c|\u200d|\ufe0e|\ufe0f\u200d?)$/;

/** Escapes the characters of `text` that a terminal or a browser would interpret or hide. */
export function escapeControlCharacters(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(INVISIBLE_CHARACTERS, (run, index: number, source: string) =>
      source.charCodeAt(index - 1) > 0xa0 && SHAPING_CHARACTERS.test(run)
        ? run
        : Array.from(run, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`).join(""),
    );
}

/** Like `escapeControlCharacters`, but returns one line of at most `maxLength` characters. */
export function escapeLine(text: string, maxLength = Number.POSITIVE_INFINITY): string {
  const line = escapeControlCharacters(text).replaceAll("\n", "\\n").replaceAll("\t", " ");
  return line.length > maxLength ? `${line.slice(0, maxLength - 1)}…` : line;
}
