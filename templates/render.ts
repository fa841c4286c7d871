import { readFileSync } from "node:fs";
import { HookcellError } from "../system/errors.ts";
import { resolvePackagePath } from "../system/package.ts";

export type TemplateValues = Readonly<Record<string, string | number>>;

/** Renders a file under `templates/`. */
export function renderFile(name: string, values: TemplateValues = {}): string {
  const template = templateCache.getOrInsertComputed(name, () =>
    readFileSync(resolvePackagePath(`templates/${name}`), "utf8"),
  );
  return renderTemplate(template, values, name);
}

/**
 * Replaces each `{{ key }}` in `template`. Throws on a placeholder without a value, or a value without a placeholder.
 * `values` are inserted verbatim in one pass: the caller escapes them, and placeholders inside them are not expanded.
 */
export function renderTemplate(template: string, values: TemplateValues, name = "The template"): string {
  const unused = new Set(Object.keys(values));
  const text = template.replace(/\{\{(.*?)\}\}/g, (_placeholder, expression: string) => {
    const key = expression.trim();
    if (!Object.hasOwn(values, key)) throw createMismatchError(`${name} needs a value for "${key}".`);
    unused.delete(key);
    return String(values[key]);
  });
  if (unused.size > 0) throw createMismatchError(`${name} has no placeholder for "${[...unused].join('", "')}".`);
  return text;
}

const templateCache = new Map<string, string>();

function createMismatchError(message: string): HookcellError {
  return new HookcellError("template-mismatch", message, "Restore the file from the package.");
}
