import { join } from "node:path";
import { API } from "typescript/sync";
import { afterAll, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { ROOT } from "../support/environment.ts";
import { readSection } from "../support/pages.ts";

const ENTRY_POINTS = Object.entries(manifest.exports)
  .filter(([, target]) => typeof target === "object")
  .map(([subpath, { types }]) => [
    join("hookcell", subpath),
    join(ROOT, types.replace(/^\.\/dist\/types\/(.*)\.d\.ts$/, "$1.ts")),
  ]);

const compiler = new API({ cwd: ROOT });
const [{ checker }] = compiler.createSnapshot({ openProjects: [join(ROOT, "tsconfig.json")] }).getProjects();
afterAll(() => compiler.close());

const listExports = (sourcePath) => checker.getExportsOfModule(checker.getSymbolOfSourceFile(sourcePath));

/** Returns the identifiers in the first column of each table under `entryPoint` whose first header is `header`. */
function listDocumentedNames(entryPoint, header) {
  return readSection("reference/api", `\`${entryPoint}\``)
    .split("\n\n")
    .filter((block) => block.split("|")[1]?.trim() === header)
    .flatMap((table) => table.trim().split("\n").slice(2))
    .flatMap((row) => Array.from(row.split("|")[1].matchAll(/`(\w+)[^`]*`/g), ([, name]) => name))
    .sort();
}

test.each(ENTRY_POINTS)("the API reference lists exactly the values and types that %s exports", (entryPoint, path) => {
  const exportedNames = listExports(path).map(({ name }) => name);
  expect(listDocumentedNames(entryPoint, "Export")).toEqual(exportedNames.sort());
});

test.each([
  ["HooksOptions", "Option of `openHooks`"],
  ["Hooks", "Member of `Hooks`"],
  ["FireOptions", "Option of `fire`"],
  ["SessionOptions", "Option of `createSession`"],
  ["Session", "Member of `Session`"],
  ["ThreadOptions", "Option of `startThread`"],
  ["Thread", "Member of `Thread`"],
])("the API reference lists exactly the properties of %s", (typeName, header) => {
  const symbol = listExports(join(ROOT, "engine/index.ts")).find(({ name }) => name === typeName);
  const propertyNames = checker.getPropertiesOfType(checker.getDeclaredTypeOfSymbol(symbol)).map(({ name }) => name);
  expect(listDocumentedNames("hookcell", header)).toEqual(propertyNames.sort());
});
