import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, expect, test } from "vitest";
import { createTestEnvironment, ROOT } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";
import { createClaudePluginSettings, createPluginFiles } from "../support/plugin-report-fixture.ts";
import { HOSTILE } from "../support/report-fixture.ts";

/** Claude Code ran the plugin `guards` 1.0.0 directly on `old-laptop`. */
const RELEASED_REPORT = JSON.parse(readFileSync(join(ROOT, "test/fixtures/report-0.1.0.json"), "utf8"));
let sandboxed, bypassing;

/** Returns the real report of a machine that has `guards` at `version`, and the files that `getFiles` returns. */
async function createReport(name, version, getFiles) {
  let cleanUp;
  const fixture = createTestEnvironment({ cleanUp: (callback) => (cleanUp = callback) });
  const prefix = withPrivateEtc(fixture, { "machine-id": `id of ${name}` });
  fixture.write({ ...createPluginFiles("~/guards", { name: "guards", version }), ...getFiles(fixture) });
  await fixture.cli(["trust", "--all", "--yes", "--no-trial"], { prefix });
  const { stdout } = await fixture.cli(["report", "--json", "--no-boundaries"], { prefix });
  cleanUp();
  return { ...JSON.parse(stdout), machine: `${name}, Linux` };
}

async function mergeFiles(files, args = ["reports", "--json"]) {
  const fixture = createTestEnvironment();
  fixture.write(files);
  const result = await fixture.cli(["report", "--merge", ...args]);
  return { ...result, fixture, fleet: args.includes("--json") && result.stdout && JSON.parse(result.stdout) };
}

const listVersions = ({ plugins }) => plugins.map(({ name, version, machines }) => [name, version, machines]);

beforeAll(async () => {
  sandboxed = await createReport("alpha", "1.0.0", () => ({
    "~/.config/hookcell/config.toml": 'plugins = ["~/guards"]',
  }));
  bypassing = await createReport("beta", "2.0.0", ({ path }) => ({
    ...createClaudePluginSettings({ "guards@acme": path("~/guards") }),
    "~/.claude/projects/app/session-1.jsonl": "{}\n",
  }));
});

test("each format shows which machines have each version and digest, and which bypass the gateway", async () => {
  const files = { "reports/alpha.json": sandboxed, "reports/team/beta.json": bypassing, "reports/notes.txt": "text" };
  const { exitCode, stdout, fixture } = await mergeFiles(files, ["reports", "--out", "reports/fleet.html"]);
  const fleet = JSON.parse(fixture.read("reports/fleet.json"));
  expect(exitCode).toBe(0);
  expect(fleet.plugins).toMatchObject([
    { version: "2.0.0", digest: bypassing.plugins[0].digest, machines: ["beta"], unsandboxedOn: ["beta"] },
    { version: "1.0.0", hookDigests: [sandboxed.hooks[0].digest], machines: ["alpha"], unsandboxedOn: [] },
  ]);
  expect(fleet.machines.map(({ bypasses }) => bypasses.map(({ agent, reason }) => `${agent}: ${reason}`))).toEqual([
    [],
    [
      "claude: The gateway is not installed.",
      "claude: 1 of 1 session never called the gateway.",
      "claude: The agent runs 1 hook directly.",
    ],
  ]);
  expect(stdout).toContain("Machines that bypass the gateway: 1\n  beta, claude: The gateway is not installed.");
  expect(stdout).toContain(`guards 1.0.0 ${sandboxed.plugins[0].digest}\n  1 machine: alpha`);
  expect(fixture.read("reports/fleet.html")).toMatch(/id="bypasses".*beta.*id="plugins".*2\.0\.0.*1\.0\.0.*alpha/s);

  const secondRun = await fixture.cli(["report", "--merge", "reports", "--out", "reports/fleet.html"]);
  expect([secondRun.exitCode, secondRun.stdout]).toEqual([0, stdout]);
});

test("a report of an earlier release has its bypass, and the version of the same digest elsewhere", async () => {
  const alone = await mergeFiles({ "reports/old.json": RELEASED_REPORT });
  expect(listVersions(alone.fleet)).toEqual([["guards", null, ["old-laptop"]]]);
  expect(alone.fleet.machines[0].bypasses).toEqual([{ agent: "claude", reason: "The agent runs 1 hook directly." }]);

  const { fleet } = await mergeFiles({ "reports/old.json": RELEASED_REPORT, "reports/alpha.json": sandboxed });
  expect(listVersions(fleet)).toEqual([["guards", "1.0.0", ["alpha", "old-laptop"]]]);
});

test("a copy and an older report are ignored, but another project, user or machine id is not", async () => {
  const earlier = { ...RELEASED_REPORT, machine: "alpha, Linux 5", project: sandboxed.project };
  const { fleet } = await mergeFiles({
    "reports/a.json": sandboxed,
    "reports/b-copy.json": sandboxed,
    "reports/c-earlier.json": earlier,
    "reports/d-project.json": { ...sandboxed, project: "/other" },
    "reports/e-user.json": { ...sandboxed, user: "other" },
    "reports/f.json": { ...bypassing, machineId: "1" },
    "reports/g-namesake.json": { ...bypassing, machineId: "2" },
  });
  expect(fleet.duplicates).toEqual([
    { file: "reports/b-copy.json", supersededBy: "reports/a.json" },
    { file: "reports/c-earlier.json", supersededBy: "reports/a.json" },
  ]);
  expect(fleet.machines.map(({ name, reports, bypasses }) => [name, reports.length, bypasses.length > 0])).toEqual([
    ["alpha", 3, false],
    ["beta (1)", 1, true],
    ["beta (2)", 1, true],
  ]);
});

test("reports with a BOM are merged, and each invalid file is named without hiding the others", async () => {
  const { exitCode, stderr, fleet, fixture } = await mergeFiles({
    "reports/utf8.json": `\ufeff${JSON.stringify(sandboxed)}`,
    "reports/utf16.json": Buffer.from(`\ufeff${JSON.stringify(bypassing)}`, "utf16le"),
    "reports/truncated.json": JSON.stringify(sandboxed).slice(0, 500),
    "reports/empty.json": "",
    "reports/future.json": { ...sandboxed, hookcellReport: 2 },
    "reports/package.json": {},
    "reports/undated.json": { ...sandboxed, at: "never" },
  });
  expect([exitCode, fleet.machines.map(({ name }) => name), fleet.rejected.length]).toEqual([1, ["alpha", "beta"], 5]);
  expect(stderr.split("\n")).toEqual([
    expect.stringContaining("empty.json is truncated"),
    expect.stringContaining('future.json is not valid: "hookcellReport"'),
    expect.stringContaining('package.json is not valid: lacks "hookcellReport"'),
    expect.stringContaining("truncated.json is truncated"),
    expect.stringContaining("undated.json is not a date"),
  ]);

  await execa("mkfifo", [fixture.path("reports/pipe.json")]);
  expect((await fixture.cli(["report", "--merge", "reports"])).stdout).toContain("Rejected files: 5.");
});

test("text from reports stays text in the page and in the terminal", async () => {
  const replaceText = (key, value) =>
    typeof value === "string" && !["at", "root", "unit", "id"].includes(key) ? HOSTILE : value;
  const hostile = JSON.stringify(
    { ...bypassing, denials: [{ ...bypassing.hooks[0], operation: "", target: "" }] },
    replaceText,
  );
  const { stdout, stderr, fixture } = await mergeFiles(
    {
      "reports/a.json": hostile,
      "reports/b.json": { ...sandboxed, machine: "__proto__" },
      "reports/<b>\u001b.json": "{",
    },
    ["reports", "--out", "fleet.html"],
  );
  const page = fixture.read("fleet.html");
  expect(JSON.parse(fixture.read("fleet.json")).machines.map(({ name }) => name)).toEqual(["__proto__", HOSTILE]);
  expect(page).toContain("&#60;script&#62;alert(2)");
  expect(page).not.toMatch(/<(img|script)|reports\/<b>/);
  for (const character of ["\u001b", "\u202e", "\u{e0041}"]) expect(page + stdout + stderr).not.toContain(character);
});

test.each([
  [[], "--merge needs files or a directory"],
  [["missing.json"], "missing.json cannot be read"],
  [[".git"], "Found no JSON report in .git"],
  [["a.json", "--against", "a.json"], "does not combine with --against"],
  [["a.json", "--out", "a.json"], "would replace a.json"],
  [["a.json", "--out", "a.html"], "would replace a.json"],
])("report --merge %j is an error that names the cause, and changes no report", async (args, message) => {
  const { exitCode, stderr, fixture } = await mergeFiles({ "a.json": sandboxed }, args);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining(message)]);
  expect(JSON.parse(fixture.read("a.json"))).toEqual(sandboxed);
});
