const [BEL, ESC] = ["\x07", "\x1b"];

/** `0`, `1` and `2` set titles, and `9` and `777` notify. A number after `9;` is a ConEmu command: only progress passes. */
const OSC_PREFIX = String.raw`[012];|9;(?!\s*\d+\s*(?:;|\p{Cc}))|9;4;(?=[\d;]+\p{Cc})|777;notify;`;
/** tmux stores a title, and a status line that expands it again would run `#(…)`. */
const OSC_BODY = String.raw`\](?:${OSC_PREFIX})(?:(?!#\()\P{Cc}){0,1024}`;
const PLAIN_OSC = String.raw`${ESC}${OSC_BODY}(?:${BEL}|${ESC}\\)`;
/** tmux forwards the content of this DCS sequence to its client's terminal, and requires each ESC in it to be doubled. */
const WRAPPED_OSC = String.raw`${ESC}Ptmux;${ESC}${ESC}${OSC_BODY}(?:${BEL}|${ESC}${ESC}\\)${ESC}\\`;
/** Any other OSC sequence is consumed whole, so that its terminator does not ring the bell. */
const OTHER_OSC = String.raw`${ESC}\][^${BEL}${ESC}]*${BEL}?`;
const TOKEN = new RegExp(`(?<allowed>${BEL}|${PLAIN_OSC}|${WRAPPED_OSC})|${OTHER_OSC}|.`, "gsu");
const INCOMPLETE_OSC = new RegExp(
  String.raw`(?:${ESC}P[tmux;]*${ESC}{0,2}(?:\]\P{Cc}*(?:${BEL}|${ESC}${ESC}\\|${ESC})?${ESC}?)?|${ESC}(?:\]\P{Cc}*${ESC}?)?)$`,
  "u",
);

/** Splits `text` into the sequences that may reach the terminal, and everything else. */
export function filterTerminalText(text: string): { sequences: string[]; rejectedText: string } {
  const sequences: string[] = [];
  let rejectedText = "";
  for (const { 0: token, groups } of text.matchAll(TOKEN)) {
    if (groups?.allowed) sequences.push(token);
    else rejectedText += token;
  }
  return { sequences, rejectedText };
}

/** Returns the index in `text` of a final sequence that a later write may complete, or else `text.length`. */
export function findIncompleteSequence(text: string): number {
  return INCOMPLETE_OSC.exec(text)?.index ?? text.length;
}
