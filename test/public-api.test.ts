import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import manifest from "../package.json" with { type: "json" };
// The exports of each entry point in release 0.1.0. Removing one breaks programs, so this list is never regenerated.
import RELEASED_EXPORTS from "./fixtures/exports-0.1.0.json" with { type: "json" };
import { createTestEnvironment, ROOT } from "./support/environment.ts";

const CUSTOM_CODES_PROGRAM = `
import { HookcellError, type Problem } from "hookcell";
import { HookcellError as ExtensionError } from "hookcell/extension";

declare const code: string;
export class CustomError extends ExtensionError {
  override readonly code: string = "custom";
}
export const isCustom = new HookcellError(code, "Message.", "Hint.").code === "custom";
export const problem: Problem = { code, file: "hooks.json", line: null, message: "Message.", severity: "error" };
`;

test.for(Object.entries(RELEASED_EXPORTS))("%s still exports its released values", async ([specifier, { values }]) => {
  const entryPoint = await import(join(ROOT, manifest.exports[specifier.replace("hookcell", ".")].default));
  expect(Object.keys(entryPoint)).toEqual(expect.arrayContaining(values));
});

test("a program that imports every released name, and uses its own error codes, type-checks", async () => {
  const environment = createTestEnvironment();
  const programs = Object.entries(RELEASED_EXPORTS).map(([specifier, { values, types }]) => [
    `${specifier.replace("/", "-")}.mts`,
    `export { ${[...values, ...types.map((name) => `type ${name}`)].join(", ")} } from "${specifier}";`,
  ]);
  const files = { ...Object.fromEntries(programs), "custom-codes.mts": CUSTOM_CODES_PROGRAM };
  environment.write(files);
  mkdirSync(environment.path("node_modules"));
  symlinkSync(ROOT, environment.path("node_modules/hookcell"));

  const flags = "--noEmit --strict --skipLibCheck --module nodenext --target esnext".split(" ");
  const result = await execa(join(ROOT, "node_modules/.bin/tsc"), [...flags, ...Object.keys(files)], {
    cwd: environment.project,
    reject: false,
  });
  expect(result).toMatchObject({ stdout: "", exitCode: 0 });
});
