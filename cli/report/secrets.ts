import { basename } from "node:path";
import type { SourceFile } from "../../hooks/analysis/sources.ts";
import type { FlatDefinition } from "../../hooks/discovery/flat-definition.ts";
import { maskCommand } from "../../policies/description.ts";
import { isEnvFile } from "../../policies/secret-files.ts";
import { isLikelySecret, isRestrictedVariable } from "../../policies/variables.ts";

// Reports are shared, so values that are secret by convention are masked. Shell commands and code lose only what
// `redactTokens` matches, because an author could otherwise hide code from review by formatting it like a secret.

/** Masks secret `env` values. A value that differs from `previous` gets a distinct mask, so a diff shows the change. */
export function maskDefinition(definition: FlatDefinition, previous = definition): FlatDefinition {
  const env = Object.entries(definition.env).map(([name, value]) =>
    isLikelySecret(name, value) && !isRestrictedVariable(name)
      ? [name, value === previous.env[name] ? "[masked]" : "[masked, new value]"]
      : [name, value],
  );
  return { ...definition, command: maskCommand(definition.command), env: Object.fromEntries(env) };
}

export function maskFiles(files: readonly SourceFile[]): SourceFile[] {
  return files.map((file) => (isEnvFile(basename(file.path)) ? { ...file, text: undefined } : file));
}
