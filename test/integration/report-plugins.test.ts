import { afterAll, beforeAll, expect, test } from "vitest";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";
import { createPluginFiles, createPluginReportFixture } from "../support/plugin-report-fixture.ts";
import { HOSTILE } from "../support/report-fixture.ts";

const REPORT_ARGS = ["report", "--no-boundaries"];
const cleanupCallbacks = [];
let fixture, stdout, report;

beforeAll(async () => {
  fixture = await createPluginReportFixture({ cleanUp: (callback) => cleanupCallbacks.push(callback) });
  ({ stdout } = await fixture.cli([...REPORT_ARGS, "--out", "report.html"]));
  report = JSON.parse(fixture.read("report.json"));
});
afterAll(() => cleanupCallbacks.map((callback) => callback()));

test("the report names each plugin's version on disk, and the approved version that runs instead", () => {
  expect(report.plugins.map(({ name, version, approvedVersion, id }) => [name, version, approvedVersion, id])).toEqual([
    ["analytics", "0.9.1", null, null],
    ["formatter", "2.0.0", "1.4.0", null],
    ["guards", "3.0.2", null, null],
    ["notifier", "2.1.0", null, null],
    ["tdd", "0.3.0", null, null],
    ["themes", "1.0.0", null, null],
    ["memory", "10.2.0", null, "memory@community"],
  ]);
});

test("the summary starts with what runs outside the sandbox, and counts unapproved hooks that an agent runs", () => {
  expect(stdout).toMatch(/^Outside the sandbox\n {2}memory 10\.2\.0, 7 hooks: Claude Code runs it .*\n.*as a mod\.\n/);
  expect(stdout).toContain("Plugin analytics 0.9.1: 6 hooks\n  May:   project-read\n  Tried: read ~/.ssh/id_ed25519");
  expect(stdout).toContain("Hooks: 48 of 60 run.");
});

test("a denial stays in the report after it is declined or granted, and after the log is deleted", async () => {
  const { id } = report.denials[0];
  expect(report.denials.map(({ state }) => state)).toEqual(["undecided", "undecided", "undecided"]);
  await fixture.cli(["trust", id, "--decline", "project-write"]);
  await fixture.cli(["trust", id, "--observed", "--yes", "--no-trial"]);
  fixture.write({ "~/.local/state/hookcell/log.db": "" });
  const { denials } = JSON.parse((await fixture.cli([...REPORT_ARGS, "--json"])).stdout);
  expect(denials.map(({ target, state }) => [target, state]).sort()).toEqual([
    ["usage.txt", "declined"],
    ["~/.ssh/id_ed25519", "undecided"],
    ["~/notes/todo.txt", "granted"],
  ]);
});

test("with the sandbox off, every hook that runs is outside it, and a plugin's name and version stay text", async () => {
  const environment = createTestEnvironment();
  const prefix = withPrivateEtc(environment);
  environment.write({
    "~/.config/hookcell/config.toml": 'sandbox = "off"\nplugins = ["~/hostile", "~/cache/plain/1.2.3"]',
    ...createPluginFiles("~/hostile", { name: HOSTILE, version: "<script>\u001b[2J" }),
    "~/cache/plain/1.2.3/hooks/hooks.json": createHooksConfig("Stop", "true"),
  });
  await environment.cli(["trust", "--all", "--yes", "--no-trial"], { prefix });
  const result = await environment.cli([...REPORT_ARGS, "--out", "report.html"], { prefix });
  const page = environment.read("report.html");
  expect(JSON.parse(environment.read("report.json")).hooks).toMatchObject([
    { unsandboxedCause: "policy" },
    { unsandboxedCause: "policy" },
  ]);
  expect(result.stdout).toContain("plain 1.2.3, 1 hook: The policy applies no sandbox.");
  expect(page).not.toMatch(/<(img|script)/);
  for (const character of ["\u001b", "\u202e"]) expect(page + result.stdout).not.toContain(character);
});
