import { UNKNOWN, type Value } from "./state.ts";

// During analysis, private-use characters delimit a placeholder, so that a literal `{project}` is not taken for one.
export const PLACEHOLDER_DELIMITER = /[\ue000\ue001]/;

/** The directory in which the hook starts. */
export const START_DIRECTORY = "\ue000start\ue001";

export function encodePlaceholder(value: string): string {
  return value.replace(/^\{(\w+)\}/, "\ue000$1\ue001");
}

export function decodePlaceholder(path: string): string {
  return path.replace(/^\ue000(\w+)\ue001/, "{$1}");
}

/** Resolves `path` against `directory`, without normalization. */
export function resolvePath(path: Value, directory: Value): Value {
  if (!path.value || path.value.lastIndexOf("\ue000") > 0) return UNKNOWN;
  if (/^[/\ue000]/.test(path.value)) return path;
  if (directory.value === undefined) return UNKNOWN;
  return {
    value: `${directory.value}/${path.value}`,
    isGlob: path.isGlob,
    isUncertain: path.isUncertain || directory.isUncertain,
    isIndirect: path.isIndirect || directory.isIndirect,
  };
}
