import { statSync } from "node:fs";
import { findNodeAtLocation, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { parse as parseToml, TomlError } from "smol-toml";
import type { ErrorCode } from "./error-codes.ts";
import { getErrorMessage, isRecord, type Problem } from "./errors.ts";
import { convertTree, type RepeatedKey } from "./json-data.ts";
import { readSharedFile } from "./shared-read.ts";

export type KeyPath = readonly (string | number)[];

export interface Position {
  line: number;
  column: number;
}

/** A config file, parsed. */
export interface ConfigFile {
  file: string;
  data: Record<string, unknown>;
  repeatedKeys: (RepeatedKey & { position: Position })[];
  /** Returns the position of the value or key at `path`, or of the nearest ancestor that exists. */
  locate(path: KeyPath, part?: "key"): Position;
}

/** Reads JSON, with comments and trailing commas, or TOML. */
export function readConfigFile(file: string, maxBytes: number, isToml = file.endsWith(".toml")): ConfigFile | Problem {
  const createProblem = (code: ErrorCode, message: string, position?: Position): Problem => ({
    code,
    file,
    line: null,
    ...position,
    message,
    severity: "error",
  });
  let text: string;
  try {
    const stats = statSync(file);
    if (!stats.isFile())
      return createProblem("config-unreadable", "The path is not a regular file. Replace it with one.");
    if (stats.size > maxBytes)
      return createProblem(
        "config-too-large",
        `The file has ${stats.size} bytes, and the limit is ${maxBytes}. Shorten the file, or raise limits.config_bytes.`,
      );
    text = new TextDecoder("utf-8", { fatal: true }).decode(readSharedFile(file, stats));
  } catch (error) {
    const hint = error instanceof TypeError ? "Save it as UTF-8." : "Check its path and permissions.";
    return createProblem("config-unreadable", `The file cannot be read: ${getErrorMessage(error)}. ${hint}`);
  }
  const getPosition = createPositionFinder(text);
  const createSyntaxProblem = (description: string, position?: Position): Problem =>
    createProblem("config-syntax", `${description}. Fix the syntax: nothing in the file applies until then.`, position);

  try {
    // `parseToml` keeps the carriage returns of a multi-line command, which a shell would treat as part of a word.
    if (isToml)
      return {
        file,
        data: parseToml(text.replaceAll("\r\n", "\n")),
        repeatedKeys: [],
        locate: createTomlLocator(text),
      };
    const errors: ParseError[] = [];
    const options = { allowTrailingComma: true, allowEmptyContent: true };
    const tree = parseTree(text, errors, options);
    if (errors[0])
      return createSyntaxProblem(
        `This is not valid JSON: ${splitCamelCase(printParseErrorCode(errors[0].error))}`,
        getPosition(errors[0].offset),
      );
    const repeated: RepeatedKey[] = [];
    const data = (tree && convertTree(tree, repeated)) ?? {};
    if (!isRecord(data)) return createSyntaxProblem("The file must hold a JSON object", getPosition(0));
    const locate = (path: KeyPath, part?: "key"): Position => {
      const value = tree && findNodeAtLocation(tree, [...path]);
      const node = part && value?.parent?.type === "property" ? value.parent : value;
      return node || path.length === 0 ? getPosition(node?.offset ?? 0) : locate(path.slice(0, -1));
    };
    return { file, data, repeatedKeys: repeated.map((key) => ({ ...key, position: getPosition(key.offset) })), locate };
  } catch (error) {
    const position = error instanceof TomlError ? { line: error.line, column: error.column } : undefined;
    return createSyntaxProblem(getErrorMessage(error).split("\n")[0] ?? "", position);
  }
}

export function isProblem(result: ConfigFile | Problem): result is Problem {
  return "code" in result;
}

function splitCamelCase(name: string): string {
  return name.replace(/\B[A-Z]/g, " $&").toLowerCase();
}

function createPositionFinder(text: string): (offset: number) => Position {
  let starts: number[] | undefined;
  return (offset) => {
    starts ??= [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return { line: low + 1, column: offset - (starts[low] ?? 0) + 1 };
  };
}

/** The TOML parser keeps no positions, so headers and keys are scanned. An inline value has its key's position. */
function createTomlLocator(text: string): (path: KeyPath) => Position {
  let positions: Map<string, Position> | undefined;
  return function locate(path): Position {
    positions ??= scanTomlPositions(text);
    return positions.get(path.join(".")) ?? (path.length > 0 ? locate(path.slice(0, -1)) : { line: 1, column: 1 });
  };
}

function scanTomlPositions(text: string): Map<string, Position> {
  const positions = new Map<string, Position>();
  const lastIndex = new Map<string, number>();
  const joinKey = (table: string, key: string | number): string => (table ? `${table}.${key}` : String(key));
  const resolveLastElement = (table: string): string =>
    lastIndex.has(table) ? joinKey(table, lastIndex.get(table) ?? 0) : table;
  let table = "";
  for (const [index, line] of text.split("\n").entries()) {
    const match = /^(\s*)(?:\[(\[?)([^\]]+)\]|([\w.'"-]+)\s*=)/.exec(line);
    if (!match) continue;
    const [, indent = "", isArray, header, key = ""] = match;
    const position = { line: index + 1, column: indent.length + 1 };
    const names = (header ?? key).split(".").map((name) => name.trim().replace(/^["']|["']$/g, ""));
    if (header !== undefined) {
      table = names.reduce((parent, name) => joinKey(resolveLastElement(parent), name), "");
      if (!positions.has(table)) positions.set(table, position);
      if (isArray) lastIndex.set(table, (lastIndex.get(table) ?? -1) + 1);
      table = resolveLastElement(table);
    }
    positions.set(header === undefined ? names.reduce(joinKey, table) : table, position);
  }
  return positions;
}
