import { basename, relative } from "node:path";
import { getToolPath, listResolvedPaths } from "../../agents/resolved-paths.ts";
import type { TranslatedPayload } from "../../agents/translate.ts";
import { isRecord } from "../../system/errors.ts";
import { parseSimpleCommands } from "../shell/commands.ts";
import type { MatchResult } from "./matcher.ts";

/** Shell syntax for which Claude Code can run a hook regardless of its rule. */
const EXPANSION = /[$`{]|<<|[<>]\(/;

/**
 * Tests a handler's `if`, a permission rule such as `Bash(git push *)` or `Edit(*.ts)`, against a call. `rule` is only
 * an optimization, so an undecidable call matches.
 */
export function matchesCondition(rule: string, view: TranslatedPayload, root: string, home: string): boolean {
  return testCondition(rule, view, root, home) !== "mismatch";
}

/** The result is `presumed` if the call is a command whose words depend on an expansion. */
export function testCondition(rule: string, view: TranslatedPayload, root: string, home: string): MatchResult {
  if (matchesRule(rule, view, root, home)) return "match";
  const { tool_input: input } = view.payload;
  const hasExpansion = isRecord(input) && typeof input.command === "string" && EXPANSION.test(input.command);
  const isShellRule = view.subject.names.includes("Bash") && matchesRule(rule.replace(/\(.*/s, ""), view, root, home);
  return hasExpansion && isShellRule ? "presumed" : "mismatch";
}

function matchesRule(rule: string, { payload, subject }: TranslatedPayload, root: string, home: string): boolean {
  const [, tool, specifier] = /^\s*([\w-]+)(?:\((.*)\))?\s*$/s.exec(rule) ?? [];
  if (payload.tool_name === undefined) return false;
  if (tool === undefined) return true;
  const names = [...subject.names, ...subject.aliases];
  const matchesToolName = (name: string): boolean =>
    name === tool || name.startsWith(`${tool}__`) || (tool === "Edit" && /^(Write|\w+Edit)$/.test(name));
  if (!names.some(matchesToolName)) return false;

  const input = isRecord(payload.tool_input) ? payload.tool_input : {};
  if (!specifier) return true;
  if (names.includes("Bash") && typeof input.command === "string") return matchesCommand(specifier, input.command);
  const path = typeof input.file_path === "string" ? getToolPath(payload, root, home) : undefined;
  if (!path || /[?[{\\]/.test(specifier)) return true;
  // As in Claude Code, a rule ignores case, follows symbolic links, and matches a directory at any depth by its name.
  const pattern = specifier
    .replace(/^~\//, () => `${home}/`)
    .replace(/^\.\/|^\/(?=\/)/, "")
    .replaceAll("**/", "*")
    .replace(/\/$/, "")
    .toLowerCase();
  const pathVariants = listResolvedPaths(path).flatMap((file) => [
    file,
    basename(file),
    ...relative(root, file).split("/"),
    relative(root, file),
    `/${relative(root, file)}`,
    relative(payload.cwd ?? root, file),
  ]);
  return pathVariants.some((variant) =>
    [pattern, `${pattern}/*`].some((glob) => matchesWildcard(glob, variant.toLowerCase())),
  );
}

function matchesCommand(specifier: string, text: string): boolean {
  if (text.length > 100_000) return true;
  const pattern = specifier
    .replace(/:\*$/, " *")
    .replace(/\\([()])/g, "$1")
    .replace(/[ \t]+/g, " ")
    .trim();
  const { commands, wellFormed } = parseSimpleCommands(text);
  const matchesLine = (line: string): boolean =>
    [line, `${line} `].some((variant) => matchesWildcard(pattern, variant.replace(/[ \t]+/g, " ")));
  return (
    !wellFormed ||
    matchesLine(text.trim()) ||
    commands.some(({ name, args }) => {
      if (!name) return false;
      const words = args.map((word) => (word.type === "Word" ? word.value : word.text));
      const isOpaque =
        /[$`]/.test(name.text) ||
        /^(eval|sudo|env|command|exec|xargs|time(out)?|nice|nohup|stdbuf|setsid|builtin|(ba|z|da)?sh)$/.test(
          basename(name.value),
        );
      return (
        isOpaque || [name.value, basename(name.value)].some((program) => matchesLine([program, ...words].join(" ")))
      );
    })
  );
}

/**
 * Tests `text` against `pattern`, where `*` matches any string. Matching each segment at its first index needs no
 * backtracking.
 */
function matchesWildcard(pattern: string, text: string): boolean {
  const [first = "", ...segments] = pattern.split("*");
  const last = segments.pop();
  if (last === undefined || !text.startsWith(first)) return text === pattern;
  let offset = first.length;
  for (const segment of segments) {
    offset = text.indexOf(segment, offset);
    if (offset < 0) return false;
    offset += segment.length;
  }
  return text.length - last.length >= offset && text.endsWith(last);
}
