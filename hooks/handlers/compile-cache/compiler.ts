import { statSync } from "node:fs";
import { basename, dirname, isAbsolute } from "node:path";
import { readFilePrefix } from "../../../system/file-prefix.ts";
import { resolvePackagePath } from "../../../system/package.ts";
import { isWithin, resolveRealPath } from "../../../system/paths.ts";
import { tryStat } from "../../../system/stat.ts";
import { isSystemPath } from "../../../system/system-directories.ts";
import { IMPORT_RULES_DIRECTORY } from "../../planning/import-rules.ts";
import { type AccessRule, findCoveringRule } from "../../sandbox/access.ts";
import type { SandboxSpec } from "../../sandbox/spec.ts";
import type { HookSession } from "../../session/session.ts";
import { COMPILED_DIRECTORY, NODE_CACHE_DIRECTORY } from "./mount.ts";

const SCRIPTS_DIRECTORY = "/run/hookcell/compile";

const LANGUAGES = [
  {
    namePattern: /^python(3[\d.]*t?)?$/,
    filePattern: /\.py$/,
    args: ["-I", "-S", `${SCRIPTS_DIRECTORY}/compile.py`],
    supportFiles: ["sitecustomize", "hookcell_rules", "hookcell_script"].map(
      (name) => `${IMPORT_RULES_DIRECTORY}/${name}.py`,
    ),
  },
  {
    namePattern: /^node(js)?$/,
    filePattern: /\.[cm]?js$/,
    args: ["--expose-internals", `${SCRIPTS_DIRECTORY}/compile.cjs`, NODE_CACHE_DIRECTORY],
    supportFiles: [`${IMPORT_RULES_DIRECTORY}/rules.cjs`],
  },
];

export interface Compiler {
  path: string;
  /** Changes when the interpreter or hookcell is upgraded. */
  version: string;
  language: (typeof LANGUAGES)[number];
}

/**
 * Returns the compiler for an interpreter that a run of `runSpec` reported. The compiler writes the cache, so it must
 * be a binary of the system or of a toolchain on PATH, and neither the project nor the hook may have supplied it.
 */
export function findCompiler(reportedPath: string, runSpec: SandboxSpec, session: HookSession): Compiler | undefined {
  const stats = tryStat(reportedPath, statSync);
  if (!stats?.isFile()) return undefined;
  const path = resolveRealPath(reportedPath);
  const language = LANGUAGES.find(({ namePattern }) => namePattern.test(basename(path)));
  const rule = findCoveringRule(path, runSpec.access);
  const toolchains = (runSpec.env.PATH ?? "")
    .split(":")
    .filter(isAbsolute)
    .map((directory) => dirname(resolveRealPath(directory)))
    .filter((directory) => !isWithin(session.places.home, directory));
  const isInstalled =
    (!rule || rule.kind === "read") &&
    (isSystemPath(path) || (rule && toolchains.some((directory) => isWithin(path, directory)))) &&
    ![session.project.root, runSpec.cwd].some((directory) => isWithin(path, directory));
  if (!language || !isInstalled || readFilePrefix(path, 4) !== "\x7fELF") return undefined;
  const templateChangedAt = tryStat(resolvePackagePath("templates/imports/hookcell_imports.py"))?.ctimeMs;
  return { path, language, version: [stats.ino, stats.ctimeMs, templateChangedAt].join() };
}

/** Returns a sandbox with only the interpreter, the approved copies in `runSpec`, and `codeDirectory` to write. */
export function createCompilerSpec(
  { path, language }: Compiler,
  runSpec: SandboxSpec,
  codeDirectory: string,
): SandboxSpec {
  const access: AccessRule[] = [
    ...(isSystemPath(path) ? [] : [{ kind: "read", path: dirname(dirname(path)) } as const]),
    ...runSpec.access.filter(({ kind }) => kind === "snapshot"),
    { kind: "support", path: IMPORT_RULES_DIRECTORY, source: resolvePackagePath("templates/imports") },
    { kind: "support", path: SCRIPTS_DIRECTORY, source: resolvePackagePath("templates/compile") },
    { kind: "private", path: COMPILED_DIRECTORY, source: codeDirectory },
  ];
  return {
    argv: [path, ...language.args],
    cwd: "/",
    env: { HOOKCELL_PINNED: "/" },
    access,
    network: "none",
    backend: runSpec.backend,
    stateDirectory: runSpec.stateDirectory,
    heapBytes: runSpec.heapBytes,
  };
}
