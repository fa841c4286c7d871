import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { createHooksConfig, createTestEnvironment, ROOT } from "../support/environment.ts";

const LANGUAGES = ["shell", "python", "typescript"];
const listHooks = async (fixture, ...flags) => JSON.parse((await fixture.cli(["list", "--json", ...flags])).stdout);
const listProjectFiles = (fixture) => readdirSync(fixture.project, { recursive: true }).sort();

test.for([
  ["a project", [], []],
  ["a plugin", ["--plugin", "my plugin"], ["my plugin"]],
])("the starter of each language passes its cases in %s, for every agent", async ([, flags, pathArgs]) => {
  const fixture = createTestEnvironment();
  for (const lang of LANGUAGES) expect((await fixture.cli(["init", lang, "--lang", lang, ...flags])).exitCode).toBe(0);
  const { stdout, exitCode } = await fixture.cli(["test", ...pathArgs, "--json"]);
  const { cases, passed } = JSON.parse(stdout);
  expect({ exitCode, passed }).toEqual({ exitCode: 0, passed: 9 });
  for (const { name, runs } of cases) {
    expect(runs.map(({ host }) => host)).toEqual(["codex", "claude", "gemini", "copilot", "qwen"]);
    // One refusal would pass the case, so the status of all three hooks is asserted.
    const status = name.startsWith("refuses") ? "blocked" : "completed";
    for (const { verdict } of runs) expect(verdict.runs.map((run) => run.status)).toEqual([status, status, status]);
  }
});

test("a new plugin passes the hookcell commands of its workflow, and keeps an existing README", async () => {
  const fixture = createTestEnvironment();
  fixture.write({ "README.md": "mine" });
  expect((await fixture.cli(["init", "--plugin", "."])).exitCode).toBe(0);
  expect(fixture.read("README.md")).toBe("mine");
  const { steps } = parseYaml(fixture.read(".github/workflows/hookcell.yml")).jobs.test;
  const commands = steps.flatMap(({ run = "" }) => (run.startsWith("hookcell ") ? [run.split(" ").slice(1)] : []));
  expect(commands.map(([name]) => name)).toEqual(["check", "test"]);
  for (const args of commands) expect(await fixture.cli(args)).toMatchObject({ exitCode: 0 });
});

test("the TypeScript starter is checked against the event's types, and needs no grant", async () => {
  const fixture = createTestEnvironment();
  await fixture.cli(["init"]);
  const hook = ".hookcell/guard/hook.mts";
  const compilerOptions = { module: "nodenext", strict: true, noEmit: true, types: [] };
  fixture.write({
    "tsconfig.json": { compilerOptions, files: [hook, ".hookcell/guard/wrong.mts"] },
    ".hookcell/guard/wrong.mts": fixture.read(hook).replace("block:", "deny:"),
  });
  const { stdout } = await execa("tsc", { cwd: fixture.project, preferLocal: true, localDir: ROOT, reject: false });
  expect([...new Set(stdout.match(/\w+\.mts(?=\()/g))]).toEqual(["wrong.mts"]);
  expect((await fixture.cli(["trust", "--all", "--yes"])).stdout).not.toContain("may need");
});

test("a type annotation runs with no build step", async () => {
  const fixture = createTestEnvironment();
  await fixture.cli(["init"]);
  const hook = ".hookcell/guard/hook.mts";
  fixture.write({ [hook]: fixture.read(hook).replace("const FORCED_PUSH", "const FORCED_PUSH: RegExp") });
  const { stdout } = await fixture.cli(["test", "--host", "claude", "--name", "careful"]);
  expect(stdout).toContain("1 passed");
});

test.for([
  [
    "comments and other hooks",
    '\ufeff// ours\r\n{\r\n\t"hooks": {\r\n\t\t"PreToolUse": [{ "command": "true" }, /* kept */],\r\n\t},\r\n}\r\n',
    2,
  ],
  ["another event", JSON.stringify(createHooksConfig("Stop", "true")), 2],
  ["only a comment", "// none yet", 1],
  ["nothing", "", 1],
  ["an empty list", '{ "hooks": { "PreToolUse": [] }, "note": "mine" }', 1],
])("a hooks file with %s gains an entry and loses no character", async ([, before, count]) => {
  const fixture = createTestEnvironment();
  fixture.write({ ".hookcell/hooks.json": before });
  expect((await fixture.cli(["init", "--lang", "sh"])).exitCode).toBe(0);
  const after = fixture.read(".hookcell/hooks.json");
  let matchedLength = 0;
  for (const character of after) if (character === before[matchedLength]) matchedLength++;
  expect(matchedLength).toBe(before.length);
  const { hooks, problems } = await listHooks(fixture);
  expect({ count: hooks.length, problems }).toEqual({ count, problems: [] });
});

test.for([
  [
    "a hooks file that does not parse",
    { ".hookcell/hooks.json": '{\n"hooks": {' },
    [],
    "hooks.json:2: This is not valid JSON",
  ],
  ["an event that is no list", { ".hookcell/hooks.json": { hooks: { PreToolUse: {} } } }, [], "hooks.json:3"],
  ["a directory of that name", { ".hookcell/guard/notes.txt": "mine" }, [], ".hookcell/guard exists already"],
  ["a case file of that name", { ".hookcell/tests/guard.cases.json": "mine" }, [], "guard.cases.json exists already"],
  ["a file instead of a directory", { ".hookcell": "mine" }, [], ".hookcell"],
  ["a file instead of a plugin", { p: "mine" }, ["--plugin", "p"], "cannot be a plugin directory"],
  ["a path for a name", {}, ["../x"], "cannot be a hook's name"],
  ["an unknown language", {}, ["--lang", "cobol"], "Use typescript, python, shell"],
])("%s is refused, and nothing is written", async ([, files, args, message]) => {
  const fixture = createTestEnvironment();
  fixture.write(files);
  const before = listProjectFiles(fixture);
  const texts = Object.keys(files).map(fixture.read);
  const { exitCode, stderr } = await fixture.cli(["init", ...args]);
  expect({ exitCode, stderr }).toEqual({ exitCode: 1, stderr: expect.stringContaining(message) });
  expect(listProjectFiles(fixture)).toEqual(before);
  expect(Object.keys(files).map(fixture.read)).toEqual(texts);
});

test("nothing is written through a dangling link, or with HOME for a project", async () => {
  const fixture = createTestEnvironment();
  fixture.write({ ".hookcell/tests/.keep": "" });
  symlinkSync(fixture.path("~/elsewhere"), fixture.path(".hookcell/tests/guard.cases.json"));
  expect((await fixture.cli(["init"])).stderr).toContain("exists already");
  expect((await fixture.cli(["init"], { cwd: fixture.home })).stderr).toContain("cannot be a project");
  expect(["~/elsewhere", "~/.hookcell"].map(fixture.path).filter(existsSync)).toEqual([]);
});

test.for([
  ["a hooks file in its root", { "hooks.json": createHooksConfig("Stop", "true") }, "claude"],
  [
    "a file that its Codex manifest names",
    { ".codex-plugin/plugin.json": { name: "p", hooks: "./own.json" }, "own.json": createHooksConfig("Stop", "true") },
    "codex",
  ],
  [
    "Gemini CLI's dialect",
    { "gemini-extension.json": { name: "p" }, "hooks/hooks.json": createHooksConfig("AfterAgent", "true") },
    "gemini",
  ],
])("a plugin with %s keeps its hooks, and the new one works", async ([, files, host]) => {
  const fixture = createTestEnvironment();
  fixture.write(Object.fromEntries(Object.entries(files).map(([name, content]) => [`p/${name}`, content])));
  const [existingHook] = (await listHooks(fixture, "--plugin", "p")).hooks;
  await fixture.cli(["init", "--plugin", "p", "--lang", "sh"]);
  const { hooks } = await listHooks(fixture, "--plugin", "p");
  expect(hooks).toMatchObject([{ id: existingHook.id }, { dialect: host, file: existingHook.file }]);
  expect((await fixture.cli(["test", "--plugin", "p", "--host", host])).stdout).toContain("3 passed");
});
