import { basename, join, relative } from "node:path";
import { tryStat } from "../../../system/stat.ts";
import { type AccessRule, findCoveringRule } from "../../sandbox/access.ts";
import type { PathAttempt } from "../../sandbox/observation.ts";
import { ES_MODULE_MARKER, isNodeModule, isPythonModule } from "./standard-modules.ts";

/** A run has no channel to hookcell. It reports a fact by testing a path that does not exist, which is observed. */
const REPORT = /^\/run\/hookcell\/report\/(?:module\/(.+)|interpreter(\/.+))/;
const PYTHON_LIBRARY_FILE = /\/python3\.\d+t?\/(?:lib-dynload\/)?([\w/]+)\.(?:py|[\w-]+\.pyc|[\w-]+\.so)$/;
const SOURCE_FILE = /\.(py|[cm]?js)$/;

/** What one run loaded. A hook can forge all of it. */
export interface LoadedCode {
  modules: Set<string>;
  files: Set<string>;
  interpreters: Set<string>;
}

export function findLoadedCode(attempts: readonly PathAttempt[]): LoadedCode {
  const loaded: LoadedCode = { modules: new Set(), files: new Set(), interpreters: new Set() };
  for (const { operation, path } of attempts) {
    if (operation === "execute") {
      if (/^node(js)?$/.test(basename(path))) loaded.interpreters.add(path);
    } else if (operation === "read") {
      const [, libraryPath] = PYTHON_LIBRARY_FILE.exec(path) ?? [];
      const name = libraryPath?.replace(/__pycache__\/|\/(__pycache__\/)?__init__$/g, "").replaceAll("/", ".");
      if (name && isPythonModule(name)) loaded.modules.add(name);
      else if (SOURCE_FILE.test(path)) loaded.files.add(path);
    } else {
      const [, name = "", interpreter] = REPORT.exec(path) ?? [];
      if (interpreter) loaded.interpreters.add(interpreter);
      else if (isNodeModule(name)) loaded.modules.add(`node:${name}`);
      else if (name === ES_MODULE_MARKER) loaded.modules.add(name);
    }
  }
  return loaded;
}

/** Whether the sandbox path `path` is a file of an approved copy. */
export function isSnapshotFile(path: string, access: readonly AccessRule[]): boolean {
  const rule = findCoveringRule(join(path), access);
  return rule?.kind === "snapshot" && tryStat(join(rule.source, relative(rule.path, path)))?.isFile() === true;
}
