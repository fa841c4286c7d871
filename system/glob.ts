const TOKENS = /\\(.)|(?<=^|\/)\*\*(\/|$)|\[([!^]?)([^\]/]+)\]|./gs;
const WILDCARDS = new Map(Object.entries({ "*": "[^/]*", "?": "[^/]" }));
/** Matches at least every part of a glob that is not literal text. */
const NON_LITERAL = /\[.*\]|\\.?|\*+\/?|\?/s;

export type Matcher = Pick<RegExp, "test">;

/**
 * Returns a matcher of a whole path against any of `globs`. Wildcards also match a leading dot. V8 needs milliseconds to
 * compile one pattern for hundreds of globs, so each glob is compiled when a path first contains its literal text.
 */
export function compileGlobs(globs: readonly string[]): Matcher {
  const candidates = globs.flatMap(expandBraces).map((glob) => ({ glob, literal: findLongestLiteral(glob) }));
  const patterns = new Map<string, RegExp>();
  return {
    test: (path) =>
      candidates.some(
        ({ glob, literal }) => path.includes(literal) && patterns.getOrInsertComputed(glob, compileGlob).test(path),
      ),
  };
}

/** Returns a pattern that matches a whole path against `glob`, which has no braces. Throws if a range is invalid. */
export function compileGlob(glob: string): RegExp {
  const isAnyDepth = glob.startsWith("**/");
  return new RegExp(isAnyDepth ? `(?:^|/)${translateGlob(glob.slice(3))}$` : `^${translateGlob(glob)}$`, "s");
}

/** Returns a matcher of every name that can be the last segment of a match of `globs`. */
export function compileNameGlobs(globs: readonly string[]): Matcher {
  const names = new Set(globs.flatMap(expandBraces).map((glob) => glob.slice(glob.lastIndexOf("/") + 1)));
  const {
    literal = [],
    whole = [],
    suffix = [],
  } = Object.groupBy(names, (name) => (name.startsWith("*") ? "suffix" : hasWildcard(name) ? "whole" : "literal"));
  const literalNames = new Set(literal);
  // One unanchored group scans a name once, where each leading wildcard would scan it again.
  const suffixes = suffix.map((name) => name.replace(/^\*+/, ""));
  const pattern = new RegExp(`^${joinAlternatives(whole)}$|${joinAlternatives(suffixes)}$`, "s");
  return { test: (name) => literalNames.has(name) || pattern.test(name) };
}

/** A cold start expands each built-in glob for several matchers. */
const expansions = new Map<string, readonly string[]>();

/** Returns one glob for each alternative in the `{a,b}` groups of `glob`. */
export function expandBraces(glob: string): readonly string[] {
  return glob.includes("{") ? expansions.getOrInsertComputed(glob, expandFirstGroup) : [glob];
}

function expandFirstGroup(glob: string): string[] {
  const match = /(?<!\\)\{([^{}]*,[^{}]*)\}/.exec(glob);
  if (!match?.[1]) return [glob];
  const [prefix, suffix] = [glob.slice(0, match.index), glob.slice(match.index + match[0].length)];
  return [...new Set(match[1].split(",").flatMap((alternative) => expandBraces(prefix + alternative + suffix)))];
}

export function hasWildcard(glob: string): boolean {
  return /[*?[\\]/.test(glob);
}

function findLongestLiteral(glob: string): string {
  return glob.split(NON_LITERAL).reduce((longest, text) => (text.length > longest.length ? text : longest));
}

/** Returns the source of an unanchored pattern for any of `globs`, which have no braces. Perl accepts it too. */
export function joinAlternatives(globs: readonly string[]): string {
  return globs.length > 0 ? `(?:${globs.map(translateGlob).join("|")})` : "(?!)";
}

function translateGlob(glob: string): string {
  // Most globs are plain file names, for which a callback for each character is slow.
  if (/^[\w./-]*$/.test(glob)) return glob.replaceAll(".", "\\.");
  return glob.replace(TOKENS, (token, escaped?: string, separator?: string, negation?: string, members?: string) => {
    if (separator !== undefined) return separator ? "(?:.*/)?" : ".*";
    if (members) return `[${negation ? "^/" : ""}${members.replace(/[\\^]/g, "\\$&")}]`;
    return WILDCARDS.get(token) ?? (escaped ?? token).replace(/[$()*+.?[\\\]^{|}]/, "\\$&");
  });
}
