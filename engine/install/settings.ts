import { parse } from "jsonc-parser";
import type { HandlerEntry } from "../../agents/settings.ts";
import { isProblem, readConfigFile } from "../../system/config-file.ts";
import { formatProblem, HookcellError, isRecord } from "../../system/errors.ts";
import { getNestedValue } from "../../system/json.ts";
import { listHandlerEntries } from "../gateway/handler-entries.ts";
import { type FileEdit, readTextFile } from "./files.ts";
import { removeJsonNode, withItem } from "./jsonc.ts";

export interface Settings {
  path: string;
  /** `null` if there is no file. */
  text: string | null;
  data: Record<string, unknown>;
}

/** A file that is about to be edited. One that does not parse is never touched. */
export function readSettings(path: string): Settings {
  const text = readTextFile(path);
  if (text === null) return { path, text, data: {} };
  const document = readConfigFile(path, Number.POSITIVE_INFINITY);
  if (isProblem(document)) throw new HookcellError(document.code, formatProblem(document), "");
  const { hooks = {} } = document.data;
  if (!isRecord(hooks))
    throw new HookcellError("config-invalid", `In ${path}, "hooks" is not an object.`, "Mend it, and try again.");
  return { path, text, data: document.data };
}

/** Of JSON that has been read or written here, and so is valid. */
export function parseJsonc(text: string | null): unknown {
  return parse((text ?? "").replace(/^\ufeff/, ""), [], { allowTrailingComma: true, allowEmptyContent: true });
}

/** The text to edit: a file with nothing in it, or only comments, gets an object. */
export function editable(text: string | null): string {
  if (parseJsonc(text) !== undefined) return text ?? "";
  return text?.trim() ? `${text.trimEnd()}\n{}\n` : "{}\n";
}

/** A group, and the event under which it goes, as the file spells that. */
export interface Placed {
  key: string;
  group: object;
}

/** Puts handlers back into the groups that they came in. */
export function regrouped(slots: readonly HandlerEntry[]): Placed[] {
  const groups = new Map<object, { key: string; group: { hooks: object[] } }>();
  for (const { path, group, handler } of slots) {
    const placed = groups.get(group) ?? { key: path[1], group: { ...group, hooks: [] } };
    placed.group.hooks.push(handler);
    groups.set(group, placed);
  }
  return [...groups.values()];
}

/**
 * A file's text with these handlers taken out and these groups added. Groups and events that this leaves empty go too,
 * but with `keepPositions` an empty group stays if a handler follows it.
 */
export function replaceHandlers(
  text: string | null,
  leaving: readonly HandlerEntry[],
  arriving: readonly Placed[],
  { keepPositions = false } = {},
): string | null {
  if (leaving.length + arriving.length === 0) return text;
  const lastFirst = leaving.toSorted(({ path: a }, { path: b }) => b[2] - a[2] || b[4] - a[4]);
  let edited = lastFirst.reduce((rest, { path }) => removeJsonNode(rest, path), editable(text));
  const keys = [...new Set(leaving.map(({ path }) => path[1]))];

  for (const key of keys) {
    const data = parseJsonc(edited);
    const lastUsed = listHandlerEntries(data).findLast(({ path }) => path[1] === key)?.path[2] ?? -1;
    for (const [index, group] of [...[getNestedValue(data, ["hooks", key])].flat().entries()].reverse()) {
      const mayGo = keepPositions ? index > lastUsed : leaving.some(({ path }) => path[1] === key && path[2] === index);
      if (mayGo && isEmpty(getNestedValue(group, ["hooks"]))) edited = removeJsonNode(edited, ["hooks", key, index]);
    }
  }
  for (const { key, group } of arriving) {
    if (!Array.isArray(getNestedValue(parseJsonc(edited), ["hooks", key]) ?? [])) {
      throw new HookcellError("config-invalid", `The hooks of "${key}" are not a list.`, "Mend that, and try again.");
    }
    edited = withItem(edited, ["hooks", key], group);
  }
  for (const path of [...keys.map((key) => ["hooks", key]), ["hooks"]]) {
    if (isEmpty(getNestedValue(parseJsonc(edited), path))) edited = removeJsonNode(edited, path);
  }
  return edited;
}

/** Settings may hold secrets, so a new file is private. */
export function changeOf({ path, text }: Settings, after: string | null, mode = 0o600): FileEdit {
  return { path, before: text, after, mode };
}

function isEmpty(value: unknown): boolean {
  return typeof value === "object" && value !== null && Object.keys(value).length === 0;
}
