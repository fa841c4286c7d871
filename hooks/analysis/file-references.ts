import { basename, dirname, extname, join } from "node:path";
import { isWithin } from "../../system/paths.ts";
import type { SourceFile } from "./sources.ts";

/**
 * Matches a file name in a path, at the start of a string literal, or after an interpreter. Skips file names in prose.
 */
const FILE_NAME_REFERENCE =
  /(?<=[/"'`]|(?:\b(?:source|exec|node|python3?|bash|sh|run)|(?:^|[;&|])[ \t]{0,40}\.) )(?:[\p{L}\p{N}_.@-]{1,80}\/){0,8}[\p{L}\p{N}_.@-]{1,80}/gmu;
const QUOTED_PATH = /["'`](\.{0,2}\/?[\p{L}\p{N}_.@/-]{1,200})["'`]/gu;
const PYTHON_IMPORT = /^[ \t]*(?:from +([\w.]+) +)?import +(\([\w,\s]*\)|[\w., ]+)/gm;

/** Indexes the files of one hook by base name and module path, to resolve the references in source code. */
export class FileReferenceIndex {
  readonly #byName = new Map<string, SourceFile[]>();
  readonly #byModule = new Map<string, SourceFile[]>();

  constructor(files: readonly SourceFile[]) {
    const addToIndex = (index: Map<string, SourceFile[]>, key: string, file: SourceFile): void =>
      void (index.get(key)?.push(file) ?? index.set(key, [file]));
    for (const file of files) {
      addToIndex(this.#byName, basename(file.path), file);
      addToIndex(this.#byModule, toModulePath(file.path), file);
    }
  }

  /** Returns the files that `text`, the source of the file at `path`, may load or execute. */
  findReferencedFiles(text: string, path: string): SourceFile[] {
    const names = (text.match(FILE_NAME_REFERENCE) ?? []).filter((name) => /\.\w+$/.test(name));
    const modules = path.endsWith(".py") ? listPythonImportPaths(text) : [];
    // Covers `require("./rules")`, and `load("rules")` where the loader prepends the directory.
    const relativeModules = Array.from(text.matchAll(QUOTED_PATH), ([, name = ""]) =>
      toModulePath(join(dirname(path), name)),
    );
    return [
      ...[...new Set([...names, ...modules])].flatMap((name) => this.#findNearestFiles(name, path)),
      ...relativeModules
        .flatMap((name) => this.#byModule.get(name) ?? [])
        .filter((file) => isSameLanguage(file.path, path)),
    ];
  }

  /** Returns the files in `directory` that the command arguments `words` name, as in `run-hook.cmd session-start`. */
  findArgumentFiles(words: readonly string[], directory: string): SourceFile[] {
    return words.flatMap((word) => this.#byModule.get(toModulePath(join(directory, word))) ?? []);
  }

  /**
   * Resolves `name` among files with the same base name: by longest path suffix, then by nearest common ancestor with
   * `from`.
   */
  #findNearestFiles(name: string, from: string): SourceFile[] {
    const candidates = this.#byName.get(basename(name)) ?? [];
    const exact = candidates.filter(({ path }) => path === join(dirname(from), name));
    if (exact.length > 0) return exact;
    for (let parts = name.split("/"); parts.length > 0; parts = parts.slice(1)) {
      const suffixMatches = candidates.filter(({ path }) => path.endsWith(`/${parts.join("/")}`));
      if (suffixMatches.length === 0 && parts[1] === "__init__.py") break;
      for (
        let directory = dirname(from);
        suffixMatches.length > 0 && directory !== dirname(directory);
        directory = dirname(directory)
      ) {
        const nearbyFiles = suffixMatches.filter(({ path }) => isWithin(path, directory));
        if (nearbyFiles.length > 0) return nearbyFiles;
      }
    }
    return [];
  }
}

export function isSameLanguage(a: string, b: string): boolean {
  const [left, right] = [a, b].map((path) =>
    extname(path)
      .replace(/^\.[cm]?[jt]sx?$/, ".js")
      .replace(/^\.(ba)?sh$/, ""),
  );
  return left === right;
}

function toModulePath(path: string): string {
  return path.replace(/\.\w+$/, "").replace(/\/index$/, "");
}

function listPythonImportPaths(text: string): string[] {
  return Array.from(text.matchAll(PYTHON_IMPORT)).flatMap(([, from = "", list = ""]) =>
    [from, ...list.split(",").map((item) => `${from}.${/[\w.]+/.exec(item)?.[0] ?? ""}`)]
      .map((module) => module.split(".").filter(Boolean).join("/"))
      .flatMap((path) => (path ? [`${path}.py`, `${path}/__init__.py`] : [])),
  );
}
