import { WORKING_DIRECTORY_VARIABLES } from "../../agents/variables.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import type { AnyDefinition } from "../discovery/declaration.ts";
import { getProcessCommand } from "../discovery/declaration.ts";
import { analyzeShellCommand, type CommandAnalysis } from "../shell/scripts.ts";
import { getPathVariables, PLACEHOLDERS } from "./path-roots.ts";

/** Analyzes the command of `definition`. Paths in the result start with root placeholders such as `{project}`. */
export const analyzeHookCommand = memoizeByObject((definition: AnyDefinition, inPlugin: boolean): CommandAnalysis => {
  const variables = new Map([
    ...getPathVariables({ ...PLACEHOLDERS, plugin: inPlugin ? PLACEHOLDERS.plugin : undefined }),
    ["HOME", PLACEHOLDERS.home],
    ...["PWD", ...WORKING_DIRECTORY_VARIABLES].map((name) => [name, PLACEHOLDERS.project] as const),
    ["(repository)", PLACEHOLDERS.repository],
  ]);
  const { command, args, env } = getProcessCommand(definition);
  return analyzeShellCommand(expandPathSeparators(command), args?.map(expandPathSeparators), variables, env);
});

/** Replaces `${/}` and `${pathSeparator}`, which Gemini CLI extensions use, with `/`. */
export function expandPathSeparators(text: string): string {
  return text.replace(/\$\{(\/|pathSeparator)\}/g, "/");
}
