import { posix } from "node:path";
import { getErrorMessage } from "../system/errors.ts";
import { compileGlob, compileGlobs, expandBraces, hasWildcard } from "../system/glob.ts";

/** Matches the paths below the absolute `directory` whose relative path matches `glob`. */
export interface MaskPattern {
  directory: string;
  glob: string;
}

const HOME_PREFIX = /^(~|\$HOME|\$\{HOME\})(?=\/|$)/;

/** Syntax that would be taken literally, and so would never match what its author meant. */
const MISTAKES: readonly [pattern: RegExp, cause: string][] = [
  [/^$|\0/, "it is empty or contains a NUL character"],
  [/^\s|\s$/, "it starts or ends with whitespace"],
  [/^!/, "negation is not supported"],
  [/^~/, "~USER is not expanded. Use an absolute path"],
  [/(?<!\\)\$[{(A-Z_]|%[A-Z_]+%/, "only a leading ~ or $HOME is expanded"],
  [/\\([\w/.]|$)/, "a backslash only escapes a wildcard. Separate directories with /"],
  [/[*?].*\/\.\.(\/|$)/, '".." follows a wildcard'],
  [/(?<!\\)[{}]/, "its braces are unbalanced or have no comma"],
  [/(?<!\\)[*?@+!]\(.*\)|^\^/, "extended globs and regular expressions are not supported"],
  [/^(?=.*[*?]).*(?<!\\)\[[^\]]*$/, "a [ is not closed"],
];

/** Returns an error message if `mask`, an entry of the policy's `mask`, can never match. */
export function validateMask(mask: string): string | undefined {
  const globs = expandBraces(mask.replace(HOME_PREFIX, "/home"));
  let cause = MISTAKES.find(([pattern]) => globs.some((glob) => pattern.test(glob)))?.[1];
  try {
    globs.forEach(compileGlob);
  } catch (error) {
    cause ??= `a character range is invalid (${getErrorMessage(error).replace(/.*: /s, "")})`;
  }
  return cause && `The mask ${JSON.stringify(mask)} can never match: ${cause}.`;
}

/**
 * Resolves `masks` against `home` and `root`. Each mask is also a literal path, since `app/[id]` is a common directory
 * name. A glob without a slash matches at any depth, as in `.gitignore`.
 */
export function resolveMasks(
  masks: readonly string[],
  home: string,
  root: string,
): { paths: string[]; patterns: MaskPattern[] } {
  const paths: string[] = [];
  const patterns: MaskPattern[] = [];
  for (const mask of masks) {
    const isValid = validateMask(mask) === undefined;
    for (const alternative of expandBraces(mask)) {
      const base = HOME_PREFIX.test(alternative) ? home : alternative.startsWith("/") ? "/" : root;
      // Masking a directory masks its content, with one mount.
      const text = posix.normalize(`./${alternative.replace(HOME_PREFIX, "")}`).replace(/(\/\*\*(\/\*)?)*\/?$/, "");
      paths.push(posix.join(base, text));
      const segments = text.split("/");
      const wildcardIndex = segments.findIndex(hasWildcard);
      if (wildcardIndex < 0 || !isValid) continue;
      const glob = `${/\/./.test(alternative) ? "" : "**/"}${segments.slice(wildcardIndex).join("/")}`;
      patterns.push({ directory: posix.join(base, ...segments.slice(0, wildcardIndex)), glob });
    }
  }
  return { paths, patterns };
}

/**
 * Returns a predicate for whether `masks` match an absolute path or one of its ancestors. It also matches the paths to
 * which `resolveLinks` maps a mask's literal part.
 */
export function createMaskMatcher(
  masks: readonly string[],
  home: string,
  root: string,
  resolveLinks = (path: string): string => path,
): (path: string) => boolean {
  const { paths, patterns } = resolveMasks(masks, home, root);
  const realPatterns = patterns.map(({ directory, glob }) => ({ directory: resolveLinks(directory), glob }));
  const globs = [
    ...[...paths, ...paths.map(resolveLinks)].map(escapeGlob),
    ...[...patterns, ...realPatterns].map(toAbsoluteGlob),
  ];
  const pattern = compileGlobs(globs.flatMap((glob) => [glob, `${glob}/**`]));
  return (path) => pattern.test(path);
}

export function toAbsoluteGlob({ directory, glob }: MaskPattern): string {
  return posix.join(escapeGlob(directory), glob);
}

function escapeGlob(path: string): string {
  return path.replace(/[*?[\]{}\\]/g, "\\$&");
}
