import { isRecord } from "../system/errors.ts";
import { parseWithSchema, type Validator } from "./validate.ts";

/** Validates `table`, the settings of the optional extension `name`. An absent table is empty. */
export function parseExtensionSettings<T>(name: string, validator: Validator<T>, table: unknown): T {
  const hint = "See docs/reference/optional-extensions.md for its keys.";
  return parseWithSchema(validator, table ?? {}, { code: "bad-settings", subject: `[extensions.${name}]`, hint });
}

/** Returns whether `table`, an extension's unvalidated settings, has `enabled = true`. */
export function isEnabled(table: unknown): boolean {
  return isRecord(table) && table.enabled === true;
}
