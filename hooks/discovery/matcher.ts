import { runInNewContext } from "node:vm";
import type { Subject } from "../../agents/translate.ts";
import { type Agent, DEFAULT_DIALECT, DIALECTS } from "../../schemas/dialects.ts";
import { getErrorMessage } from "../../system/errors.ts";
import { compileRustRegex } from "./rust-regex.ts";

/**
 * `unsupported` marks a regex that the agent accepts and hookcell cannot evaluate; `test` then always returns `true`.
 */
export type Matcher = { test(subject: Subject): boolean; unsupported?: true } | { error: string };

/** `presumed` means that the hook runs because a mismatch cannot be proven. */
export type MatchResult = "match" | "presumed" | "mismatch";

const PLAIN_NAME_LIST = /^[\w\s|,-]+$/;
const REGEX_TIMEOUT_MS = 250;
const matcherCache = new Map<string, Matcher>();

/** Plain names, split on `|` or `,`, match exactly. Anything else is an unanchored regex. */
export function compileMatcher(pattern: string, dialect: Agent): Matcher {
  const key = `${dialect} ${pattern}`;
  const matcher = matcherCache.get(key) ?? buildMatcher(pattern, dialect);
  if (matcherCache.size > 20_000) matcherCache.clear();
  matcherCache.set(key, matcher);
  return matcher;
}

/** Returns the names in `pattern`, or `undefined` if `pattern` is a regex. */
export function parsePlainNames(pattern: string): string[] | undefined {
  return PLAIN_NAME_LIST.test(pattern) ? pattern.split(/[|,]/).flatMap((name) => name.trim() || []) : undefined;
}

/** Returns a hint if `pattern` is valid but contains a common mistake. */
export function getMatcherHint(pattern: string, dialect: Agent = DEFAULT_DIALECT): string | undefined {
  const server = parsePlainNames(pattern)?.find((name) => /^mcp__((?!__).)*(__)?$/.test(name));
  if (server && !DIALECTS[dialect].regexTrigger?.test(pattern))
    return `"${server}" is matched exactly, and no tool has that name. For all of a server's tools, write ${server.replace(/__$/, "")}__.*`;
  if (/^[A-Z]\w+\([^|?)]+\)$/.test(pattern) && /[ *:]/.test(pattern))
    return `A matcher sees only the tool's name. Put "${pattern}" in the handler's "if".`;
  return undefined;
}

function buildMatcher(pattern: string, dialect: Agent): Matcher {
  const { regex, namesAreRegex, regexTrigger, trimsMatcher, trimsAlternatives } = DIALECTS[dialect];
  const plain = parsePlainNames(pattern);
  if (plain) {
    // As a regex, a list of plain names is an alternation of literals.
    const literals = [...(regexTrigger?.test(pattern) ? pattern.split("|") : []), ...(namesAreRegex ? plain : [])];
    const containsLiteral = (name: string): boolean => literals.some((literal) => name.includes(literal));
    return {
      test: ({ names, aliases }) =>
        names.some(containsLiteral) || [...names, ...aliases].some((name) => plain.includes(name)),
    };
  }
  try {
    const alternatives = trimsAlternatives ? pattern.split("|").map((alternative) => alternative.trim()) : [];
    if (alternatives.includes("*")) return { test: () => true };
    const trimmed = alternatives.filter(Boolean).join("|");
    // A `|` inside a group keeps its spaces, so the declared pattern applies too.
    const source = trimsMatcher ? pattern.trim() : trimmed && trimmed !== pattern ? `${pattern}|${trimmed}` : pattern;
    const test = regex === "re2" ? compileRustRegex(source) : compileRegexWithTimeout(source);
    return test ? { test: ({ names }) => names.some(test) } : { test: () => true, unsupported: true };
  } catch (error) {
    return { error: `is not a valid regex (${getErrorMessage(error).slice(0, 200)})` };
  }
}

/**
 * Compiles `pattern`. A test that exceeds `REGEX_TIMEOUT_MS` counts as a match, because an unnecessary guard run is
 * safe.
 */
function compileRegexWithTimeout(pattern: string): (name: string) => boolean {
  const regex = new RegExp(pattern);
  const countMatches = (token: RegExp): number => pattern.match(token)?.length ?? 0;
  const isLowComplexity =
    countMatches(/[*+?{]/g) <= 2 && countMatches(/\(/g) <= 4 && !/\)[*+{]/.test(pattern) && pattern.length < 500;
  return (name) => {
    if (isLowComplexity && name.length <= 128) return regex.test(name);
    try {
      return runInNewContext("regex.test(name)", { regex, name }, { timeout: REGEX_TIMEOUT_MS }) === true;
    } catch {
      return true;
    }
  };
}
