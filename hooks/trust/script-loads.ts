import { dirname, join } from "node:path";
import { readFilePrefix } from "../../system/file-prefix.ts";
import { tryStat } from "../../system/stat.ts";

const SHELL_SOURCE =
  /(?:^|[;&|{]|\b(?:then|else|do))[ \t]*(?:\.|source)[ \t]+("?(?:~|\$\{?(?:HOME|PWD|\w+_PROJECT_DIR)\b|[\w.-]*\/|\.?\w+\.\w|\.\w+(?=["\s;]|$))[^\s;&|)]*)/gm;
const PERL_USE_LIB = /\buse +lib +(?:qw?)?[ ("']+([\w~./-]+)/g;
const PYTHON_SYS_PATH = /\bsys\.path\.(?:insert\(\d+, *|append\()["']([^"']+)["']\)/g;
const NODE_PACKAGE = /\b(?:require\(|import\(|from |import )["']((?:@[\w.-]+\/)?\w[\w.-]*)["'/]/g;

/**
 * Lists the literal paths that `script` loads code from, as in `. ~/.guardrc` or `use lib "."`, and the installed
 * Node packages that it imports. Each is absolute, or starts with `{home}` or `{project}`. A computed path is not found.
 */
export function listLoadedPaths(script: string): string[] {
  if (!tryStat(script)?.isFile()) return [];
  const statements = readFilePrefix(script, 16 * 1024).replace(/^[ \t]*#.*/gm, "");
  const paths = [SHELL_SOURCE, PERL_USE_LIB, PYTHON_SYS_PATH]
    .flatMap((pattern) => Array.from(statements.matchAll(pattern), ([, path = ""]) => path.replace(/["']/g, "")))
    .map((path) =>
      path
        .replace(/^(~|\$\{?HOME\b\}?)/, "{home}")
        .replace(/^\$\{?(PWD|\w+_PROJECT_DIR)\b\}?/, "{project}")
        .replace(/^(?![/{])/, "{project}/"),
    );
  const packages = Array.from(statements.matchAll(NODE_PACKAGE), ([, name = ""]) => findPackage(name, dirname(script)));
  return [...paths, ...packages.filter((path) => path !== undefined)];
}

function findPackage(name: string, directory: string): string | undefined {
  const path = join(directory, "node_modules", name);
  if (tryStat(path)) return path;
  return directory === "/" ? undefined : findPackage(name, dirname(directory));
}
