import { createRequire } from "node:module";

/** An escape sequence or a character class. Inside these tokens, other syntax has no meaning. */
const LITERAL_TOKEN = /\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]/gs;

/** RE2 errors for patterns that Rust's `regex` crate rejects too. */
const SHARED_ERROR = /missing closing|unexpected \)|missing argument to repetition|trailing backslash/;

/**
 * Compiles `pattern`, in the syntax of Rust's `regex` crate, with RE2. Returns `undefined` if the pattern may be valid in
 * Rust but has no RE2 equivalent. Throws if it is invalid in both.
 */
export function compileRustRegex(pattern: string): ((name: string) => boolean) | undefined {
  const source = translateToRe2(pattern);
  if (source === undefined) return undefined;
  // Loaded on demand, because the import takes 15 ms.
  const { RE2JS }: typeof import("re2js") = createRequire(import.meta.url)("re2js");
  try {
    const regex = RE2JS.compile(source);
    return (name) => regex.matcher(name).find();
  } catch (error) {
    const hasLookaround = /\(\?<?[=!]/.test(source.replace(LITERAL_TOKEN, "_"));
    const hasBackreference = source.match(LITERAL_TOKEN)?.some((token) => /^\\\d/.test(token));
    if (hasLookaround || hasBackreference || SHARED_ERROR.test(String(error))) throw error;
    return undefined;
  }
}

/** Rewrites verbose mode and word boundaries. Returns `undefined` for syntax that RE2 would parse with another meaning. */
function translateToRe2(pattern: string): string | undefined {
  const [prefix = "", flags = ""] = /^\(\?([imsUuRx]+)\)/.exec(pattern) ?? [];
  let body = pattern.slice(prefix.length);
  if (flags.includes("x")) body = body.replace(/(\\.)|\s+|#.*/g, "$1");
  body = body.replace(/\\b\{(?:start|end)\}|\\./gs, (token) => (/^\\([<>]|b\{)/.test(token) ? "\\b" : token));

  const classes = body.match(LITERAL_TOKEN)?.filter((token) => token.startsWith("[")) ?? [];
  const hasSetOperation = classes.some((token) => /\[|&&|--|~~/.test(token.slice(1).replace(/\\.|\[:\^?\w+:\]/g, "_")));
  const hasOtherSyntax = /\(\?[a-zA-Z-]*x[a-zA-Z-]*[:)]|\{[\d,]*\s/.test(body.replace(LITERAL_TOKEN, "_"));
  if (hasSetOperation || hasOtherSyntax || body.includes("\\b{")) return undefined;
  const re2Flags = flags.replace(/[uRx]/g, "");
  return re2Flags ? `(?${re2Flags})${body}` : body;
}
