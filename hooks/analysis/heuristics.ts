import { basename } from "node:path";
import { collectFromAgents } from "../../agents/index.ts";
import { ENV_FILE_VARIABLES } from "../../schemas/dialects.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import { parseSimpleCommands } from "../shell/commands.ts";
import { findVariableNames } from "../trust/tree.ts";
import type { CodeFragment } from "./reachable-code.ts";

/** The indicators of required grants in one code fragment. Independent of the hook and the machine. */
export interface CodeIndicators {
  /** The source text that indicates each action. */
  actions: Partial<Record<Action, string>>;
  /** The hostnames of the URLs in the fragment. */
  hostnames: string[];
  /** Candidate environment variable names. */
  variableNames: string[];
}

export type Action = keyof typeof COMMAND_PATTERNS | keyof typeof CALL_PATTERNS;

/** Matched only against executed commands, because a guard also contains the command names that it blocks. */
const COMMAND_PATTERNS = {
  network: /^(curl|wget|gh|git (fetch|pull|push|clone))\b/,
  "git-write": /^git (-C \S+ )?(add|commit|stash|checkout|tag|update-ref)\b/,
  background: /^(nohup|setsid|disown)\b/,
  "project-write":
    /^((npx|uvx|uv run|xargs) (-\S+ )*)?((prettier|biome|eslint|ruff)\b.*--(write|fix)|(ruff format|black|gofmt -w|rustfmt|sed -i)\b)/,
};

/** The agents' project directories in which a hook can keep state. */
const STATE_DIRECTORIES = collectFromAgents(({ locations, protectedPaths }) =>
  protectedPaths.projectEntries === "all" ? [] : locations.projectDirectory,
);

const CALL_PATTERNS = {
  network:
    /\b(requests|httpx|axios)\.(get|post|put|request|(Async)?Client|Session)\(|\burlopen\(|(?<![.\w])fetch\(|\bhttps?\.(request|get)\(|\bHTTPS?Connection\(/,
  background: /detached: *true|start_new_session *= *True/,
  "project-write": new RegExp(
    String.raw`(>>?|\btee( -a)?) *"?(\$\{?\w+_PROJECT_DIR\b|(${STATE_DIRECTORIES.map(RegExp.escape).join("|")})/)`,
  ),
  rewrite: /\bupdatedInput\b|\{\s*rewrite:/,
  envFile: new RegExp(String.raw`\b(${ENV_FILE_VARIABLES.join("|")})\b`),
  approve: /([dD]ecision|behavior)\\?["']?\s*[:=]\s*\\?["'](allow|approve)|\{\s*allow: *["'`]/,
};

const SPAWN = /\b(?:subprocess\.\w+|Popen|system|exec(?:File)?(?:Sync)?|spawn(?:Sync)?|execa)\(\s*\[?\s*f?["'`](.*)/g;
/** Matches a formatter's argument array, which code often builds separately from the spawn call. */
const FORMATTER_LIST = /\[\s*(["'`](?:npx|uvx?|prettier|biome|eslint|ruff|black|gofmt|rustfmt)["'`],.*)/g;

export const getCodeIndicators = memoizeByObject(scanFragment);

function scanFragment({ path, text, isShell }: CodeFragment): CodeIndicators {
  const actions: CodeIndicators["actions"] = {};
  const locationSuffix = path ? ` in ${basename(path)}` : "";
  const recordActions = (patterns: Partial<Record<Action, RegExp>>, lines: readonly string[]): void => {
    for (const [action, pattern] of Object.entries(patterns) as [Action, RegExp][]) {
      const evidence = lines.map((line) => pattern.exec(line)?.[0]).find(Boolean);
      if (evidence) actions[action] ??= evidence.slice(0, 40).trim() + locationSuffix;
    }
  };
  recordActions(COMMAND_PATTERNS, isShell ? listShellCommands(text) : listSpawnedCommands(text));
  // The helper library contains every output form, so only the importing hook is matched against `CALL_PATTERNS`.
  if (!text.includes("HOOKCELL_DIALECT")) recordActions(CALL_PATTERNS, [text]);

  // If every request has a literal URL, other URLs in `text` (such as documentation links) are ignored.
  const requests =
    actions.network && !isShell ? text.split("\n").filter((line) => CALL_PATTERNS.network.test(line)) : [];
  const hasLiteralUrls = requests.length > 0 && requests.every((line) => extractHostnames(line).length > 0);
  return {
    actions,
    hostnames: extractHostnames(hasLiteralUrls ? [...requests, ...listSpawnedCommands(text)].join("\n") : text),
    variableNames: [...new Set(findVariableNames(text))],
  };
}

function extractHostnames(text: string): string[] {
  const urls = text.matchAll(/\bhttps?:\/\/([a-z0-9-]+(?:\.[a-z0-9-]+)+|localhost)(?=[:/"'`\s?]|$)/g);
  return [...new Set(Array.from(urls, ([, host = ""]) => host))];
}

function listShellCommands(text: string): string[] {
  // Fast path: most commands only start a script, and reparsing a thousand of them would dominate the run time of
  // `check`.
  if (!/\b(curl|wget|gh|git|nohup|setsid|disown|prettier|biome|eslint|ruff|black|gofmt|rustfmt|sed)\b/.test(text))
    return [];
  return parseSimpleCommands(text).commands.flatMap(({ name, args }) => {
    const line = name ? [basename(name.value), ...args.map((word) => word.text)].join(" ") : "";
    return line.replace(/^((exec|env|timeout \S+|\w+=\S*) )+/, "");
  });
}

function listSpawnedCommands(text: string): string[] {
  const spawns = /\b(subprocess|child_process|execa)\b/.test(text);
  return [...text.matchAll(SPAWN), ...(spawns ? text.matchAll(FORMATTER_LIST) : [])].map(([, rest = ""]) =>
    rest
      .slice(0, 300)
      .replace(/["'`,[\]\s]+/g, " ")
      .trim(),
  );
}
