import { createScanner, type Node, parseTree } from "jsonc-parser";

export type JsonPath = readonly (string | number)[];

// These functions edit valid JSONC and preserve all other bytes. jsonc-parser's `modify` reformats the lines around an
// edit, and deletes the comments next to a removed node.

/** Sets the property at `path` to `value`, creating missing parent objects. */
export function setJsonProperty(text: string, path: readonly string[], value: unknown): string {
  const node = findNode(text, path);
  if (node)
    return spliceText(
      text,
      node.offset,
      getEndOffset(node),
      formatValue(text, value, getLineIndent(text, node.offset)),
    );
  const [key = "", parentPath] = [path.at(-1), path.slice(0, -1)];
  const parent = findNode(text, parentPath);
  if (!parent) return setJsonProperty(text, parentPath, { [key]: value });
  return appendChild(text, parent, `${JSON.stringify(key)}: `, value);
}

/** Appends `item` to the array at `path`, creating the array if it is missing. */
export function appendJsonItem(text: string, path: readonly string[], item: unknown): string {
  const array = findNode(text, path);
  return array?.type === "array" ? appendChild(text, array, "", item) : setJsonProperty(text, path, [item]);
}

/** Removes the property or array item at `path`, and preserves its comments. */
export function removeJsonNode(text: string, path: JsonPath): string {
  const value = findNode(text, path);
  const node = value?.parent?.type === "property" ? value.parent : value;
  if (!node?.parent) return text;
  const siblings = node.parent.children ?? [];
  const previous = siblings[siblings.indexOf(node) - 1];
  const comma = findCommaAfter(text, node) ?? (previous && findCommaAfter(text, previous));

  const withoutComma = comma === undefined ? text : spliceText(text, comma, comma + 1, "");
  const start = node.offset - (comma !== undefined && comma < node.offset ? 1 : 0);
  const [before, after] = [withoutComma.slice(0, start), withoutComma.slice(start + node.length)];
  const lineStart = detectEol(text) + getLineIndent(text, node.offset);
  const comments = listComments(text.slice(node.offset, getEndOffset(node)));
  const endsLine = /^[ \t]*\r?\n/.test(after);
  if (comments.length > 0) return before + comments.join(lineStart) + (endsLine ? "" : lineStart) + after;

  if (siblings.length === 1 && /[[{]$/.test(before.trimEnd()) && before.trimEnd().length === node.parent.offset + 1) {
    if (/^\s*[\]}]/.test(after)) return before.trimEnd() + after.trimStart();
  }
  if (endsLine) return before.replace(/(\r?\n)?[ \t]*$/, "") + after.replace(/^[ \t]*/, "");
  return node === siblings.at(-1) ? before.replace(/(?<=\S) +$/, "") + after : before + after.replace(/^ +/, "");
}

function findNode(text: string, path: JsonPath): Node | undefined {
  let node = parseTree(text.replace(/^\ufeff/, " "), [], { allowTrailingComma: true });
  for (const segment of path) {
    // The last of duplicate keys takes precedence.
    node =
      typeof segment === "number"
        ? node?.children?.[segment]
        : node?.children?.findLast((property) => property.children?.[0]?.value === segment)?.children?.[1];
  }
  return node;
}

function appendChild(text: string, container: Node, label: string, value: unknown): string {
  const last = container.children?.at(-1);
  const closeOffset = getEndOffset(container) - 1;
  const hasTrailingComma = last && findCommaAfter(text, last) !== undefined;
  const end = text.slice(0, closeOffset).trimEnd().length;
  const insertComma = (edited: string): string =>
    last && !hasTrailingComma ? spliceText(edited, getEndOffset(last), getEndOffset(last), ",") : edited;

  if (last && !text.slice(end, closeOffset).includes("\n")) {
    return insertComma(spliceText(text, end, end, ` ${label}${JSON.stringify(value)}${hasTrailingComma ? "," : ""}`));
  }
  const outerIndent = getLineIndent(text, container.offset);
  const indent =
    last && getLineIndent(text, last.offset) !== outerIndent
      ? getLineIndent(text, last.offset)
      : outerIndent + detectIndentUnit(text);
  const line = `${detectEol(text)}${indent}${label}${formatValue(text, value, indent)}${hasTrailingComma ? "," : ""}`;
  return insertComma(
    spliceText(text, end, closeOffset, line + (last ? text.slice(end, closeOffset) : detectEol(text) + outerIndent)),
  );
}

function findCommaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(getEndOffset(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

function listComments(text: string): string[] {
  const tokens = text.match(/"(?:[^"\\]|\\.)*"|\/\/.*|\/\*[\s\S]*?\*\//g) ?? [];
  return tokens.filter((token) => token.startsWith("/"));
}

function formatValue(text: string, value: unknown, indent: string): string {
  return JSON.stringify(value, null, detectIndentUnit(text)).replaceAll("\n", detectEol(text) + indent);
}

const getEndOffset = (node: Node): number => node.offset + node.length;
const detectEol = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");
const detectIndentUnit = (text: string): string => /^([ \t]+)"/m.exec(text)?.[1] ?? "  ";
const getLineIndent = (text: string, offset: number): string =>
  /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1, offset))?.[0] ?? "";
const spliceText = (text: string, start: number, end: number, replacement: string): string =>
  text.slice(0, start) + replacement + text.slice(end);
