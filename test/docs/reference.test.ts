import { mkdirSync, symlinkSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { GRANTS } from "../../policies/grants.ts";
import { Handler } from "../../schemas/definitions/config.ts";
import { renderEventTable } from "../../scripts/event-table.ts";
import { createTestEnvironment, ROOT } from "../support/environment.ts";
import { runGuide } from "../support/guide.ts";
import { readCodeBlock, readPage, readTableRows } from "../support/pages.ts";

test("the event table equals the event definitions", () => {
  const collapseSpaces = (text) => text.replace(/ +/g, " ");
  expect(collapseSpaces(readPage("reference/events"))).toContain(collapseSpaces(renderEventTable()));
});

test("the sandbox reference lists every grant", () => {
  const documentedGrants = Object.keys(readTableRows("reference/sandbox", "Grants")).flatMap((cell) =>
    cell.split(", "),
  );
  expect(documentedGrants).toEqual(Object.keys(GRANTS));
});

test("the hook reference lists every handler field except name", () => {
  const page = readPage("reference/hooks");
  expect(Object.keys(Handler.properties).filter((field) => !page.includes(`\`${field}\``))).toEqual(["name"]);
});

test("the command line reference lists the same commands as --help", async () => {
  const { stdout } = await createTestEnvironment().cli(["--help"]);
  expect(Object.keys(readTableRows("reference/cli", "Commands"))).toEqual(stdout.match(/(?<=^ +)[a-z]+/gm));
});

test.each(["cli", "events", "verdicts", "gateway", "checks"])(
  "the commands in reference/%s.md succeed",
  async (name) => {
    const fixture = createTestEnvironment();
    fixture.write({ ".hookcell/hooks.json": '{ "hooks": {} }', "plugins/example/hooks/hooks.json": '{ "hooks": {} }' });
    expect((await runGuide(`docs/reference/${name}.md`, { fixture })).output.trim()).not.toBe("");
  },
);

test.each([
  ["guides/library", "proceed"],
  ["reference/api", "proceed"],
  ["guides/extensions", ""],
  ["reference/extensions", ""],
])("the first example in %s.md runs", async (name, expectedOutput) => {
  const fixture = createTestEnvironment();
  fixture.write({ "example.mts": readCodeBlock(name, "ts") });
  mkdirSync(fixture.path("node_modules"));
  symlinkSync(ROOT, fixture.path("node_modules/hookcell"));
  const { stdout } = await execa(process.execPath, ["example.mts"], {
    cwd: fixture.project,
    env: fixture.env,
    extendEnv: false,
  });
  expect(stdout).toBe(expectedOutput);
});
