import { findPluginOption } from "../../agents/variables.ts";
import { DIALECTS } from "../../schemas/dialects.ts";
import { BASH } from "../../system/bash.ts";
import type { Environment } from "../../system/paths.ts";
import type { AnyDefinition } from "../discovery/declaration.ts";
import { getProcessCommand } from "../discovery/declaration.ts";
import { substitutePathVariables } from "../shell/words.ts";

/** `words` holds the command and its `args`. A command without `args` runs in a shell. */
export function buildArgv(
  definition: AnyDefinition,
  words: string[],
  pathVariables: ReadonlyMap<string, string>,
  env: Environment,
): string[] {
  const { args, shell } = getProcessCommand(definition);
  const resolvePluginOption = (_reference: string, key: string): string => findPluginOption(env, key) ?? "";
  if (args)
    return words.map((word) =>
      substitutePathVariables(word, pathVariables).replace(/\$\{user_config\.(\w+)\}/g, resolvePluginOption),
    );
  return [
    (shell ?? DIALECTS[definition.dialect].shell) === "bash" ? BASH : "/bin/sh",
    "-c",
    substitutePathVariables(words[0] ?? "", pathVariables, true),
  ];
}
