import { stringify } from "smol-toml";

// No TOML library for Node preserves comments. These functions edit whole lines and mark each edit, so that it can be
// reverted exactly. They do not support inline tables, so the caller must parse and verify the result.

const ADDED_SUFFIX = " # hookcell";
const REPLACED_PREFIX = "# before hookcell: ";
const [BEGIN_MARKER, END_MARKER] = ["# hookcell: begin", "# hookcell: end"];

const isHeader = (line: string): boolean => /^\s*\[\[?[\w"'][^=]*\]\s*(#.*)?$/.test(line);

/** Sets `path`, which is `[key]` or `[table, key]`, to `value`. */
export function setTomlKey(text: string, path: readonly string[], value: unknown): string {
  const [key = "", table] = path.toReversed();
  const line = stringify({ [key]: value }).trim();
  return editLines(text, (lines) => {
    const headerIndex = table
      ? lines.findIndex((candidate) => new RegExp(`^\\s*\\[\\s*${table}\\s*\\]`).test(candidate))
      : -1;
    if (table && headerIndex < 0) return [...lines, `[${table}]${ADDED_SUFFIX}`, line + ADDED_SUFFIX];
    const end = lines.findIndex((candidate, index) => index > headerIndex && isHeader(candidate));
    const existingIndex = lines
      .slice(0, end < 0 ? undefined : end)
      .findIndex((candidate, index) => index > headerIndex && new RegExp(`^\\s*${key}\\s*=`).test(candidate));
    return existingIndex < 0
      ? lines.toSpliced(headerIndex + 1, 0, line + ADDED_SUFFIX)
      : lines.toSpliced(existingIndex, 1, REPLACED_PREFIX + lines[existingIndex], line + ADDED_SUFFIX);
  });
}

/** Appends `tables` to `text`, between marker comments. */
export function appendTomlTables(text: string, tables: object): string {
  return editLines(text, (lines) => [...lines, BEGIN_MARKER, ...stringify(tables).trim().split("\n"), END_MARKER]);
}

export function revertTomlEdits(text: string): string {
  return editLines(text, (lines) => {
    const [begin, end] = [lines.indexOf(BEGIN_MARKER), lines.indexOf(END_MARKER)];
    const rest = begin >= 0 && end > begin ? lines.toSpliced(begin, end - begin + 1) : lines;
    // A table header that hookcell added is preserved if other keys have since been added to the table.
    const hasOtherKeys = (index: number): boolean => {
      const next = rest.slice(index + 1).find((line) => /^\s*[^#\s]/.test(line) && !line.endsWith(ADDED_SUFFIX));
      return next !== undefined && !isHeader(next);
    };
    return rest.flatMap((line, index) => {
      if (line.startsWith(REPLACED_PREFIX)) return line.slice(REPLACED_PREFIX.length);
      if (!line.endsWith(ADDED_SUFFIX)) return line;
      return isHeader(line) && hasOtherKeys(index) ? line.slice(0, -ADDED_SUFFIX.length) : [];
    });
  });
}

function editLines(text: string, edit: (lines: string[]) => string[]): string {
  const bom = text.startsWith("\ufeff") ? "\ufeff" : "";
  const eol = text.includes("\r\n") ? "\r\n" : "\n";
  const body = text.slice(bom.length).replace(/\r?\n$/, "");
  const lines = edit(body ? body.split(/\r?\n/) : []);
  return bom + lines.join(eol) + (lines.length > 0 && (text === "" || text.endsWith("\n")) ? eol : "");
}
