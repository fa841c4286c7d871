import { parseArgs } from "node:util";

/** An allowed option. `value` matches its allowed values, and is absent for a flag. */
export interface OptionRule {
  short?: string;
  value?: RegExp;
}

export interface FilteredArguments {
  /** The allowed options in order, by long name. */
  options: { name: string; value: string | undefined }[];
  positionals: string[];
  /** Whether an option had a value that its rule does not match. That option is not in `options`. */
  hasRejectedValue: boolean;
}

/** Parses `args` as getopt does. Returns `undefined` if an option is not in `rules`. */
export function filterArguments(
  args: readonly string[],
  rules: Readonly<Record<string, OptionRule>>,
): FilteredArguments | undefined {
  const config = Object.entries(rules).map(
    ([name, { short, value }]) => [name, { type: value ? "string" : "boolean", ...(short && { short }) }] as const,
  );
  const { tokens, positionals } = parseArgs({ args, options: Object.fromEntries(config), strict: false, tokens: true });
  const givenOptions = tokens.filter((token) => token.kind === "option");
  if (!givenOptions.every(({ name }) => Object.hasOwn(rules, name))) return undefined;
  const options = givenOptions.filter(({ name, value }) =>
    value === undefined ? !rules[name]?.value : rules[name]?.value?.test(value),
  );
  return { options, positionals, hasRejectedValue: options.length < givenOptions.length };
}

/** Joins each value to its option, so that the program cannot parse a value as another option. */
export function formatLongOptions({ options }: FilteredArguments): string[] {
  return options.map(({ name, value }) => (value === undefined ? `--${name}` : `--${name}=${value}`));
}
