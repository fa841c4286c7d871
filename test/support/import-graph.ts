import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "./environment.ts";

const RELATIVE_IMPORT = /(?:^(?:import|export) (type )?[^;]*?from |^import |(typeof )?\bimport\()"(\.[^"]+)"/gm;

/** Reads the TypeScript files under `directories`, with their relative imports as paths from the repository's root. */
export function readSources(directories) {
  return directories
    .flatMap((directory) =>
      readdirSync(join(ROOT, directory), { recursive: true }).map((name) => join(directory, name)),
    )
    .filter((file) => file.endsWith(".ts") && !/^(schemas\/generated|templates\/starters)\//.test(file))
    .map((file) => {
      const text = readFileSync(join(ROOT, file), "utf8");
      const imports = Array.from(text.matchAll(RELATIVE_IMPORT), ([, typeKeyword, typeofKeyword, specifier]) => ({
        target: join(dirname(file), specifier),
        isTypeOnly: Boolean(typeKeyword ?? typeofKeyword),
      }));
      return { file, text, imports };
    });
}

/** Returns one cycle in the directed graph `edges`, with its first node repeated at the end, or `undefined`. */
export function findCycle(edges) {
  const edgesBySource = Map.groupBy(edges, ([source]) => source);
  const visited = new Set();
  function visitNode(node, ancestors) {
    if (ancestors.includes(node)) return [...ancestors.slice(ancestors.indexOf(node)), node];
    if (visited.has(node)) return undefined;
    visited.add(node);
    const outgoing = edgesBySource.get(node) ?? [];
    return outgoing
      .values()
      .map(([, target]) => visitNode(target, [...ancestors, node]))
      .find(Boolean);
  }
  return edgesBySource
    .keys()
    .map((node) => visitNode(node, []))
    .find(Boolean);
}
