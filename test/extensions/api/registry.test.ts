import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { registryBuilder } from "../../../extensions/api/index.ts";
import { ROOT } from "../../support/environment.ts";
import { createExtension } from "../../support/host.ts";

const createBuilder = () => registryBuilder(() => ({}));
const commands = { go: { description: "", run() {} } };

test.each([
  ["a duplicate name", createExtension("first", {}), "extension-duplicate"],
  ["a name that is a path", createExtension("../up", {}), "extension-name"],
  ["a reserved name", createExtension("hook", {}), "extension-name"],
  ["a misspelt kind", createExtension("x", { turnStarted() {} }), "extension-kind"],
  ["a kind that is not a function", createExtension("x", { tools: [] }), "extension-kind"],
  ["a duplicate command", createExtension("x", { commands }), "command-duplicate"],
  ["an async setup", createExtension("x", async () => ({})), "extension-setup"],
])("%s is refused at registration", (_, second, code) => {
  const builder = createBuilder().add(createExtension("first", { commands }));
  expect(() => builder.add(second)).toThrow(expect.objectContaining({ code }));
  expect(builder.build().names).toEqual(["first"]);
});

test("a registry does not change once it is built", () => {
  const contributors = { turnStart() {} };
  const builder = createBuilder().add(createExtension("a", contributors));
  const registry = builder.build();
  builder.add(createExtension("b", { turnStart() {} }));
  contributors.turnStop = () => {};
  expect([registry.of("turnStart").length, registry.of("turnStop").length]).toEqual([1, 0]);
  expect(() => registry.of("turnStart").push({})).toThrow(TypeError);
});

test("the docs list exactly the kinds that can be registered", () => {
  const table = /## Contributors(.*)## Stores/s.exec(
    readFileSync(join(ROOT, "docs/reference/extensions.md"), "utf8"),
  )[1];
  const documented = [...table.matchAll(/^\| `(\w+)`/gm)].map(([, kind]) => kind);
  expect(() => createBuilder().add(createExtension("x", { other() {} }))).toThrow(`any of: ${documented.join(", ")}.`);
});

test("the type errors in types.ts do not compile, and the examples do", async () => {
  const { stdout, exitCode } = await execa("tsc", ["-p", join(import.meta.dirname, "tsconfig.json")], {
    cwd: ROOT,
    preferLocal: true,
    reject: false,
  });
  expect([stdout, exitCode]).toEqual(["", 0]);
});
