import { join } from "node:path";
import { HookcellError } from "../../system/errors.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import { isWithin } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { listDirectoryNames } from "../../system/tracked-fs.ts";
import { type AnyDeclaration, formatHookSelector } from "../discovery/declaration.ts";
import { PYTHON_STANDARD_MODULES } from "./python-modules.ts";

/** Calls that can start Python without the import rules, which load through PYTHONPATH or the user site. */
const PYTHON_WITHOUT_RULES = [
  /\bpython[\d.]*["']?( +-[A-Za-z]+)*? +-[bBdOquvE]*[SsE]/,
  /\benv +(-i?|--ignore-environment) .*\bpython/,
  /\bPYTHONPATH=[\s\S]*\/bin\/python/,
  /\bPYTHONPATH=[\s\S]*\b(uv run|bin\/activate)\b/,
];

const PERL_CORE_IMPORT =
  /\b(?:use|require) +(strict|warnings|utf8|constant|feature|Carp|Cwd|Encode|Fcntl|POSIX|(?:Data|Digest|File|Getopt|IO|IPC|JSON|List|MIME|Scalar|Text|Time)(?:::\w+)+|JSON)\b/g;

interface ShadowSearch {
  sourceTexts: readonly string[];
  /** The working directory, and the others that an interpreter may search before its own library. */
  directories: readonly string[];
  pinnedPaths: readonly string[];
  /** Milliseconds since the epoch. */
  approvedAt: number;
}

/**
 * Throws if an unpinned file that is newer than the approval would replace a module in an interpreter that does not load
 * the import rules. Hiding the file instead would also hide it from a guard that scans the project.
 */
export function checkShadowedModules(declaration: AnyDeclaration, search: ShadowSearch): void {
  const path = findShadowingFile(search);
  if (!path) return;
  throw new HookcellError(
    "not-started",
    `${path} is not pinned, is newer than the approval, and may replace a module that the hook loads.`,
    `Remove it, or approve the hook again: hookcell trust ${formatHookSelector(declaration)}`,
  );
}

function findShadowingFile({ sourceTexts, directories, pinnedPaths, approvedAt }: ShadowSearch): string | undefined {
  const { moduleFiles, hasPythonWithoutRules } = analyzeSources(sourceTexts);
  return directories
    .flatMap((directory) =>
      [...moduleFiles, ...(hasPythonWithoutRules ? listPythonModuleFiles(directory) : [])].map((name) =>
        join(directory, name),
      ),
    )
    .find(
      (path) => (tryStat(path)?.ctimeMs ?? -1) >= approvedAt && !pinnedPaths.some((pinned) => isWithin(path, pinned)),
    );
}

const analyzeSources = memoizeByObject((texts: readonly string[]) => ({
  moduleFiles: texts.flatMap((text) => [...listPerlModuleFiles(text), ...listJqModuleFiles(text)]),
  hasPythonWithoutRules: texts.some((text) => PYTHON_WITHOUT_RULES.some((pattern) => pattern.test(text))),
}));

/** Perl searches the project only after `use lib`. Only core modules count, because any other may be the project's. */
function listPerlModuleFiles(text: string): string[] {
  if (!/\buse +lib\b/.test(text)) return [];
  return Array.from(text.matchAll(PERL_CORE_IMPORT), ([, name = ""]) => `${name.replaceAll("::", "/")}.pm`);
}

/** jq searches the working directory before the directories of `-L`. */
function listJqModuleFiles(text: string): string[] {
  if (!/\bjq\b.*\s(-L|--library-path)/s.test(text)) return [];
  return Array.from(text.matchAll(/\b(?:include|import) +\\*"([\w/-]+)/g)).flatMap(([, name = ""]) => [
    `${name}.jq`,
    `${name}/jq/main.jq`,
    `${name}/${name}.jq`,
  ]);
}

function listPythonModuleFiles(directory: string): string[] {
  return (tryStat(directory)?.isDirectory() ? listDirectoryNames(directory) : []).flatMap((entry) => {
    if (PYTHON_STANDARD_MODULES.has(entry)) return [`${entry}/__init__.py`, `${entry}/__init__.pyc`];
    return PYTHON_STANDARD_MODULES.has(/^(\w+)\.(pyc?|(.*\.)?so)$/.exec(entry)?.[1] ?? "") ? [entry] : [];
  });
}
