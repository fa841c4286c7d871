import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ERROR_CODES } from "../../system/error-codes.ts";
import { ROOT } from "../support/environment.ts";
import { readSources } from "../support/import-graph.ts";
import { readPage } from "../support/pages.ts";

const REGISTRY = "system/error-codes.ts";
const SOURCES = readSources("system schemas policies templates agents hooks extensions engine cli".split(" "));

test("the reference page gives a meaning and a fix for each registered code, and for no other", () => {
  const rows = readPage("reference/errors").matchAll(/^\| `([^`]+)` +\| \S[^|]+ \| \S[^|]+ \|$/gm);
  expect(Array.from(rows, ([, code]) => code)).toEqual(ERROR_CODES);
  expect(new Set(ERROR_CODES).size).toBe(ERROR_CODES.length);
});

test("every registered code is used", () => {
  // The rule table of `hookcell check` repeats codes as keys, which does not count as a use.
  const text = SOURCES.flatMap(({ file, text }) => (file === REGISTRY ? [] : text)).join("\n");
  expect(ERROR_CODES.filter((code) => !new RegExp(`(?<!\\| )"${code}"(?!:)`).test(text))).toEqual([]);
});

test("the registry is not loaded at run time", () => {
  const importers = SOURCES.filter(({ imports }) =>
    imports.some(({ target, isTypeOnly }) => target === REGISTRY && !isTypeOnly),
  );
  expect(importers.map(({ file }) => file)).toEqual([]);
});

test("the published types do not restrict codes to the registry", () => {
  const declarations = globSync(join(ROOT, "dist/types/**/*.d.ts"));
  const restrictingFiles = declarations.filter((file) =>
    /interface ErrorCodeOptions \{\s*strict/.test(readFileSync(file, "utf8")),
  );
  expect(declarations).toContain(join(ROOT, "dist/types/system/error-codes.d.ts"));
  expect(restrictingFiles).toEqual([]);
});
