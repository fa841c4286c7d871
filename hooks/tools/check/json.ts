import { readFileSync } from "node:fs";
import { printParseErrorCode, visit } from "jsonc-parser";
import type { Position } from "../../../system/config-file.ts";

/** The non-standard JSON syntax in a file, which hookcell's parser accepts silently. */
export interface JsonExtensions {
  /** The first construct that standard JSON forbids: a byte order mark, a comment or a trailing comma. */
  firstExtension: { description: string; at: Position } | undefined;
}

export function findNonStandardJson(file: string): JsonExtensions {
  const extensions: JsonExtensions = { firstExtension: undefined };
  if (file.endsWith(".toml")) return extensions;
  const text = readFileSync(file, "utf8");
  if (text.startsWith("\ufeff"))
    extensions.firstExtension = { description: "a byte order mark", at: { line: 1, column: 1 } };

  visit(
    text.replace(/^\ufeff/, ""),
    {
      onError(error, _offset, _length, line, column) {
        const description = printParseErrorCode(error) === "InvalidCommentToken" ? "a comment" : "a trailing comma";
        extensions.firstExtension ??= { description, at: { line: line + 1, column: column + 1 } };
      },
    },
    { disallowComments: true, allowEmptyContent: true },
  );
  return extensions;
}
