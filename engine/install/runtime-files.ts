import { readdirSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, relative, resolve } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import { sha256 } from "../../system/hash.ts";
import { resolvePackagePath } from "../../system/package.ts";
import { isWithin } from "../../system/paths.ts";

/** Node or the hookcell package, as far as the gateway loads it. */
export interface RuntimePart {
  /** The name of the copy's directory, which differs for each build. */
  name: string;
  /** The path of each file in this installation, by its path in the copy. */
  files: ReadonlyMap<string, string>;
  /** The key in `files` that the launcher starts. */
  entry: string;
}

const DIST_FILE = /^(hookcell\.cjs|cli\.cjs|event\.(cjs|cache)|THIRD-PARTY-NOTICES\.txt|vendor\/.*)$/;
const SQLITE_FILE = new RegExp(
  `^(package\\.json|LICENSE|lib/.*|build/Release/\\w+\\.node|prebuilds/${process.platform}(musl)?-${process.arch}\\.node)$`,
);

/** Includes the shared libraries in Node's own prefix, which a conda build finds relative to its executable. */
export function describeNode(): RuntimePart {
  const prefix = dirname(dirname(process.execPath));
  const libraries = listSharedLibraries().filter((path) => isWithin(path, join(prefix, "lib")));
  return {
    name: `node-${process.versions.node}-${process.arch}-${statSync(process.execPath).size}`,
    files: new Map([
      ["bin/node", process.execPath],
      ...libraries.map((path) => [relative(prefix, path), path] as const),
    ]),
    entry: "bin/node",
  };
}

export function describePackage(): RuntimePart {
  const sqliteDirectory = dirname(createRequire(import.meta.url).resolve("better-sqlite3/package.json"));
  const files = new Map([
    ...listFiles(resolvePackagePath(""), "", /^package\.json$/, false),
    ...listFiles(resolvePackagePath("dist"), "dist", DIST_FILE),
    ...listFiles(resolvePackagePath("templates"), "templates", /(?<!\.pyc)$/),
    ...listFiles(sqliteDirectory, "node_modules/better-sqlite3", SQLITE_FILE),
  ]);
  const digest = sha256([...files].map(([name, path]) => `${name} ${sha256(readFileSync(path))}`).join("\n"));
  return { name: `hookcell-${manifest.version}-${digest.slice(0, 12)}`, files, entry: manifest.bin.hookcell };
}

export function listSharedLibraries(): string[] {
  // With the network section, the report makes a reverse DNS lookup for each open socket.
  const { sharedObjects = [] }: { sharedObjects?: string[] } = Object.assign(process.report, {
    excludeNetwork: true,
  }).getReport();
  return sharedObjects.filter((path) => path.startsWith("/") && !path.endsWith(".node")).map((path) => resolve(path));
}

function listFiles(directory: string, destination: string, pattern: RegExp, recursive = true): [string, string][] {
  return readdirSync(directory, { recursive, encoding: "utf8" })
    .filter((name) => pattern.test(name) && statSync(join(directory, name)).isFile())
    .sort()
    .map((name) => [join(destination, name), join(directory, name)]);
}
