import { isRecord } from "../system/errors.ts";

/** Returns whether the user's `value` is stricter than the `managed` value. */
type StrictnessPredicate = (value: unknown, managed: unknown) => boolean;

const isFalse: StrictnessPredicate = (value) => value === false;
const isSmaller: StrictnessPredicate = (value, managed) => typeof value === "number" && value < Number(managed);
const isSubset: StrictnessPredicate = (value, managed) =>
  Array.isArray(value) && Array.isArray(managed) && value.every((entry) => managed.includes(entry));

type StrictnessRules = Record<string, Record<string, StrictnessPredicate>>;

/** The part of `STRICTNESS_RULES` for the extensions that are off by default. */
const OPTIONAL_EXTENSION_RULES = {
  apps: { enabled: isFalse },
  attribution: {},
  board: { enabled: isFalse, max_posts: isSmaller },
  history: { enabled: isFalse },
  memories: { enabled: isFalse, max_threads: isSmaller, max_age_days: isSmaller, max_input_tokens: isSmaller },
  "web-search": { enabled: isFalse, allow: isSubset, allow_private: isSubset },
  "image-generation": { enabled: isFalse },
} satisfies StrictnessRules;

export type OptionalExtensionName = keyof typeof OPTIONAL_EXTENSION_RULES;

/** Predicates by built-in extension and key. A user cannot override a managed key that has no predicate. */
const STRICTNESS_RULES = {
  goal: {
    goals: isFalse,
    max_goal_token_budget: isSmaller,
    max_turns: isSmaller,
    max_seconds: isSmaller,
    max_steps_per_turn: isSmaller,
    check_timeout_seconds: isSmaller,
  },
  mcp: { allow: isSubset },
  skills: { trusted: isSubset, disabled: (value, managed) => isSubset(managed, value) },
  guardian: {},
  ...OPTIONAL_EXTENSION_RULES,
} satisfies StrictnessRules;

export type ConfigurableExtension = keyof typeof STRICTNESS_RULES;

function isConfigurable(name: string): name is ConfigurableExtension {
  return Object.hasOwn(STRICTNESS_RULES, name);
}

/**
 * Flattens the `[extensions.NAME]` tables to entries with keys such as `extensions.goal.max_turns`. A value that is not
 * the table of a configurable extension becomes a single entry.
 */
export function flattenExtensionTables(tables: unknown): [string, unknown][] {
  if (!isRecord(tables)) return [["extensions", tables]];
  return Object.entries(tables).flatMap(([name, table]): [string, unknown][] =>
    isConfigurable(name) && isRecord(table)
      ? Object.entries(table).map(([key, value]) => [`extensions.${name}.${key}`, value])
      : [[`extensions.${name}`, table]],
  );
}

/** Parses `extensions.NAME.FIELD`. Returns `undefined` unless NAME is a configurable extension. */
export function parseExtensionKey(key: string): { name: ConfigurableExtension; field: string } | undefined {
  const [, name = "", field = ""] = /^extensions\.([\w-]+)\.(.*)$/s.exec(key) ?? [];
  return isConfigurable(name) ? { name, field } : undefined;
}

export const CONFIGURABLE_EXTENSIONS: readonly string[] = Object.keys(STRICTNESS_RULES);

/** Returns whether the unknown `key` is an extension setting in a misspelled table or outside any table. */
export function isMisplacedExtensionKey(key: string): boolean {
  const fields = Object.values(STRICTNESS_RULES).flatMap(Object.keys);
  return /^extensions?(\.|$)/.test(key) || [...CONFIGURABLE_EXTENSIONS, ...fields].includes(key);
}

export function isStricterExtensionValue(key: string, value: unknown, managed: unknown): boolean {
  const parsedKey = parseExtensionKey(key);
  const rules = Object.entries<StrictnessPredicate>(parsedKey ? STRICTNESS_RULES[parsedKey.name] : {});
  return rules.some(([field, isStricter]) => field === parsedKey?.field && isStricter(value, managed));
}

/** Groups the `extensions.NAME.FIELD` entries of `settings` into one table per extension. */
export function groupExtensionSettings(
  settings: object,
): Partial<Record<ConfigurableExtension, Record<string, unknown>>> {
  const tables: ReturnType<typeof groupExtensionSettings> = {};
  for (const [key, value] of Object.entries(settings)) {
    const parsedKey = parseExtensionKey(key);
    if (parsedKey) tables[parsedKey.name] = { ...tables[parsedKey.name], [parsedKey.field]: value };
  }
  return tables;
}
