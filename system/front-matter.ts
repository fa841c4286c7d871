import { statSync } from "node:fs";
import { createRequire } from "node:module";
import type { ConfigFile, KeyPath, Position } from "./config-file.ts";
import { getErrorMessage, isRecord, type Problem } from "./errors.ts";
import { readFilePrefix } from "./file-prefix.ts";
import { tryStat } from "./stat.ts";

/** Holds nearly every front matter, so that the text below it is rarely read. */
const PREFIX_BYTES = 4096;
const OPENING_LINE = /^\uFEFF?---[ \t]*\r?\n/;
const CLOSING_LINE = /^---/m;

/** Returns the YAML between the leading `---` lines of the Markdown file `file`, or `undefined` if there is none. */
export function readFrontMatter(file: string, maxBytes: number): string | undefined {
  const stats = tryStat(file, statSync);
  if (!stats?.isFile()) return undefined;
  for (const size of [PREFIX_BYTES, maxBytes]) {
    const text = readFilePrefix(file, Math.min(size, stats.size));
    const opening = OPENING_LINE.exec(text)?.[0];
    if (!opening) return undefined;
    const length = text.slice(opening.length).search(CLOSING_LINE);
    if (length >= 0) return text.slice(opening.length, opening.length + length).replaceAll("\r\n", "\n");
  }
  if (stats.size > maxBytes) throw new Error(`its front matter exceeds limits.config_bytes (${maxBytes} bytes)`);
  return undefined;
}

/** Parses `text`, a result of `readFrontMatter`. Like Claude Code, retries with tabs replaced and prose quoted. */
export function parseFrontMatter(file: string, text: string): ConfigFile | Problem {
  const { isNode, LineCounter, parseDocument }: typeof import("yaml") = createRequire(import.meta.url)("yaml");
  function parseText(source: string) {
    const lineCounter = new LineCounter();
    const options = { lineCounter, uniqueKeys: false, merge: true, prettyErrors: false, logLevel: "error" } as const;
    return { document: parseDocument(`\n${source}`, options), lineCounter };
  }
  const exact = parseText(text);
  const { document, lineCounter } = exact.document.errors.length > 0 ? parseText(repairYaml(text)) : exact;
  function getPosition(offset = 0): Position {
    const { line, col } = lineCounter.linePos(offset);
    return { line, column: col };
  }
  function locate(path: KeyPath): Position {
    const node = document.getIn(path, true);
    return isNode(node) || path.length === 0
      ? getPosition(isNode(node) ? node.range?.[0] : 0)
      : locate(path.slice(0, -1));
  }

  const [syntaxError] = document.errors;
  try {
    if (syntaxError) throw syntaxError;
    // The round trip rejects an alias that refers to its own ancestor.
    const data: unknown = JSON.parse(JSON.stringify(document.toJS()));
    return { file, data: isRecord(data) ? data : {}, repeatedKeys: [], locate };
  } catch (error) {
    const message = `The front matter is not valid YAML: ${getErrorMessage(error).split("\n")[0]}. Fix the syntax: its hooks do not run until then.`;
    return { code: "config-syntax", file, ...getPosition(syntaxError?.pos[0]), message, severity: "error" };
  }
}

/** Quotes each top-level value such as `description: Use when: asked`. Keeps the number of lines. */
function repairYaml(text: string): string {
  return text
    .replace(/^\t+/gm, (tabs) => "  ".repeat(tabs.length))
    .replace(
      /^(?!hooks:)([\w-]+):[ \t]+(?![|>][+-]?$|".*"$|'.*'$)(.*(?:[{}[\]*&#!|>%@`"']|: ).*)$/gm,
      (_line, key, value) => `${key}: ${JSON.stringify(value)}`,
    );
}
