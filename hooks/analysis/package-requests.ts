import { basename } from "node:path";
import { parseSimpleCommands } from "../shell/commands.ts";
import { findInterpreter, parseInvocation } from "../shell/interpreters.ts";
import { expandStaticWord, type VariableMap } from "../shell/words.ts";
import type { CodeFragment } from "./reachable-code.ts";

/** An invocation of uv or npm that fetches packages. */
export interface PackageRequest {
  /** The invocation as written in the hook's source. */
  text: string;
  /**
   * Commands that fetch the same packages without running hook code. Empty if an argument is known only at run time.
   */
  commands: string[][];
}

export interface PackageRequestContext {
  variables: VariableMap;
  /** Expands the root placeholder in the `path` of a pinned file. */
  resolvePath(path: string): string;
  /** Whether the project has the package binary `name`, which npx then runs without fetching. */
  isInstalled(name: string): boolean;
}

type Words = readonly (string | undefined)[];

const RUNNER = /^(uv|uvx|npx)$/;
const NO_OP_COMMAND = ["python", "-c", ""];
const NPX_VALUE_FLAG = /^(-[pc]|--(package|call|registry|cache|prefix))$/;
const UVX_VALUE_FLAG = /^(-[pwc]|--(from|with|with-requirements|python|index|default-index|index-url|constraints))$/;

/** Finds `uv run`, `uvx` and `npx` in `fragments`: the hook's command, shell scripts and shebang lines. */
export function findPackageRequests(
  fragments: readonly CodeFragment[],
  { variables, resolvePath, isInstalled }: PackageRequestContext,
): PackageRequest[] {
  const inlineMetadataScripts = fragments.flatMap(({ path, text }) =>
    path && /^# \/\/\/ script/m.test(text) ? path : [],
  );
  const resolveScript = (word: string | undefined): string | undefined => {
    const path = inlineMetadataScripts.find((candidate) => basename(candidate) === basename(word ?? ""));
    return path && resolvePath(path);
  };

  const calls = fragments.flatMap(({ path, text, isShell }): { text: string; words: Words }[] => {
    if (!/\b(uvx?|npx) /.test(text)) return [];
    const firstLine = /^#!(.*)/.exec(text)?.[1]?.trim();
    if (!isShell) return path && firstLine ? [{ text: firstLine, words: [...firstLine.split(/\s+/), path] }] : [];
    return parseSimpleCommands(text).commands.flatMap(({ name, args }) => {
      const commandWords = name && !/^(echo|printf|grep|command|which|type)$/.test(name.value) ? [name, ...args] : [];
      // A sibling script's path usually contains an unknown variable, so `resolveScript` matches by base name.
      const words = commandWords.map((word) =>
        word.type === "Word" ? (expandStaticWord(word, variables) ?? resolveScript(word.value)) : word.text,
      );
      return { text: commandWords.map((word) => word.text).join(" "), words };
    });
  });

  return calls.flatMap(({ text, words }) => {
    const start = words.findIndex((word) => RUNNER.test(basename(word ?? "")));
    const [program = "", ...rest] = start < 0 ? [] : words.slice(start);
    const isLocal = basename(program) === "npx" && isInstalled(rest.find((word) => !word?.startsWith("-")) ?? "-");
    const commands = start < 0 || isLocal ? [] : buildFetchCommands(program, rest, resolveScript);
    if (commands.length === 0) return [];
    const isFullyResolved = (command: Words): command is string[] => !command.includes(undefined);
    return { text, commands: commands.every(isFullyResolved) ? commands : [] };
  });
}

function buildFetchCommands(
  program: string,
  words: Words,
  resolveScript: (word?: string) => string | undefined,
): Words[] {
  const name = basename(program);
  if (name === "uv" && words[0] !== "tool")
    return words.includes("run") ? buildUvRunFetchCommands(program, words, resolveScript) : [];

  const subcommand = name === "uv" ? words.slice(0, 2) : [];
  const valueFlag = name === "npx" ? NPX_VALUE_FLAG : UVX_VALUE_FLAG;
  let index = subcommand.length;
  while (words[index]?.startsWith("-")) index += valueFlag.test(words[index] ?? "") ? 2 : 1;
  const flags = words.slice(subcommand.length, index);
  const hasFlag = (flag: RegExp): boolean => flags.some((word) => flag.test(word ?? ""));
  if (name !== "npx") {
    const from = hasFlag(/^--from\b/) ? [] : ["--from", words[index]?.replace(/@latest$/, "").replace(/@(?=\d)/, "==")];
    return [[program, ...subcommand, ...flags, ...from, ...NO_OP_COMMAND]];
  }
  if (hasFlag(/^--(no|no-install)$/)) return [];
  return [
    [program, "--yes", ...flags, ...(hasFlag(/^(-p|--package)\b/) ? [] : ["--package", words[index]]), "-c", "true"],
  ];
}

function buildUvRunFetchCommands(
  program: string,
  words: Words,
  resolveScript: (word?: string) => string | undefined,
): Words[] {
  const uv = findInterpreter("uv");
  const args = words.map((value) => ({ value }));
  const { rest } = uv ? parseInvocation(uv, args) : { rest: [] };
  const flags = words.slice(0, words.length - rest.length).filter((word) => !/^(-[sm]|--script)$/.test(word ?? ""));
  const script = resolveScript(rest[0]?.value);
  const python = flags.flatMap((word, index) => (/^(-p|--python)$/.test(word ?? "") ? [word, flags[index + 1]] : []));
  return [
    ...(script ? [[program, "sync", ...python, "--script", script]] : []),
    ...(flags.some((word) => /^(-w|--with)\b/.test(word ?? "")) ? [[program, ...flags, ...NO_OP_COMMAND]] : []),
  ];
}
