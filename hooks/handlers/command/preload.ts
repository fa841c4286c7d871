import { statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { TrackedCache } from "../../../system/dependencies.ts";
import { readFilePrefix } from "../../../system/file-prefix.ts";
import { resolvePackagePath } from "../../../system/package.ts";
import { resolveRealPath } from "../../../system/paths.ts";
import { tryStat } from "../../../system/stat.ts";
import { pathExists } from "../../../system/tracked-fs.ts";
import { hasUserPackages } from "../../planning/hook-state.ts";
import { isImportRulesValue } from "../../planning/import-rules.ts";
import { type AccessRule, findCoveringRule, isHostPathVisible } from "../../sandbox/access.ts";
import type { SandboxSpec } from "../../sandbox/spec.ts";
import type { InterpreterCall } from "./interpreter-call.ts";
import { findInterpreter, PRELOAD_DIRECTORY } from "./interpreters.ts";

const userPackageCache = new TrackedCache<boolean>(256);

export interface PreloadContext {
  /** The spec of a cold run. */
  spec: SandboxSpec;
  /** The hook's command line and scripts. */
  sourceTexts: readonly string[];
  /** The standard modules that earlier runs loaded, in any language. */
  learnedModules: readonly string[];
}

/**
 * Returns the variables that make `call`, started in `cwd`, load its preload script and block on the start barrier.
 * Returns `undefined` if the hook's variables or packages could run code first.
 */
export function getPreloadVariables(
  { interpreter, code }: InterpreterCall,
  cwd: string,
  { spec, learnedModules }: PreloadContext,
): Record<string, string> | undefined {
  const hasConflict = Object.entries(spec.env).some(
    ([name, value]) => interpreter.conflictingVariables.test(name) && !isImportRulesValue(value),
  );
  if (hasConflict || hasPrivatePackages(spec)) return undefined;
  // Code that is not in a file imports from `cwd`, as a script there would.
  const script = resolve(cwd, code.kind === "script" ? code.path : "-");
  return {
    ...interpreter.getBarrierVariables(script, learnedModules, spec.env),
    HOOKCELL_PRELOAD: [script, ...interpreter.selectModules(learnedModules)].join("\n"),
  };
}

export function getPreloadRule(): AccessRule {
  return { kind: "support", path: PRELOAD_DIRECTORY, source: resolvePackagePath("templates/preload") };
}

/** Returns the file on the host that a run of `spec` would start as `program`. */
export function findProgram(program: string, { cwd, env }: SandboxSpec): string | undefined {
  const candidates = program.includes("/")
    ? [resolve(cwd, program)]
    : (env.PATH ?? "").split(":").map((directory) => join(directory, program));
  return candidates.find(pathExists);
}

/**
 * Whether `path` is an interpreter's binary or a version manager's shim. A wrapper script might clear the variables
 * that enable the start barrier, and another runtime under the same name, such as Bun, would ignore them.
 */
export function isPlainInterpreter(path: string): boolean {
  if (!tryStat(path, statSync)?.isFile()) return false;
  const realPath = resolveRealPath(path);
  if (basename(dirname(path)) === "shims" || basename(realPath) === "volta-shim") return true;
  return findInterpreter(realPath) === findInterpreter(path) && readFilePrefix(path, 4) === "\x7fELF";
}

/** Whether `path` is a plain interpreter on the host, which a run of `spec` can read and cannot replace. */
export function isInstalledInterpreter(path: string, { access }: SandboxSpec): boolean {
  const isReadOnlyHostPath = (file: string): boolean =>
    isHostPathVisible(file, access) && findCoveringRule(file, access)?.kind !== "write";
  return isPlainInterpreter(path) && [path, resolveRealPath(path)].every(isReadOnlyHostPath);
}

/** Packages that a hook installed in its private HOME can run code as Python starts. */
function hasPrivatePackages({ access, env }: SandboxSpec): boolean {
  const library = access.find(({ path }) => path === `${env.HOME}/.local/lib`);
  return library?.kind === "private" && userPackageCache.get(library.source, () => hasUserPackages(library.source));
}
