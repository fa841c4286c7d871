import { existsSync, statSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { compareReports } from "../../cli/report/compare.ts";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";
import { createReportFixture, FAKE_KEY, HOSTILE } from "../support/report-fixture.ts";

const REPORT_ARGS = ["report", "--no-boundaries"];

function createFixture(files = {}) {
  const fixture = createTestEnvironment();
  fixture.write(files);
  const prefix = withPrivateEtc(fixture);
  return { ...fixture, cli: (args) => fixture.cli(args, { prefix }) };
}

describe("a report on a machine with hooks of every kind", () => {
  const cleanupCallbacks = [];
  let fixture, result, report, page;
  const findHook = (substring) => report.hooks.find(({ command }) => command.includes(substring));
  beforeAll(async () => {
    fixture = await createReportFixture({ cleanUp: (callback) => cleanupCallbacks.push(callback) });
    result = await fixture.cli([...REPORT_ARGS, "--out", "report.html"]);
    [report, page] = [JSON.parse(fixture.read("report.json")), fixture.read("report.html")];
  });
  afterAll(() => cleanupCallbacks.map((callback) => callback()));

  test("is a page and its JSON, which only the user can read", () => {
    expect(result).toMatchObject({ exitCode: 0, stderr: "" });
    expect(result.stdout).toContain("Hooks: 5 of 7 run.");
    expect(["report.html", "report.json"].map((name) => statSync(fixture.path(name)).mode & 0o777)).toEqual([
      0o600, 0o600,
    ]);
  });

  test("gives each hook's source, trust state and access, and what approving would add", () => {
    const writes = ["project-read", "project-write"];
    expect(report.hooks.map(({ source, trust, reach, pendingReach }) => [source, trust, reach, pendingReach])).toEqual([
      ["managed", "managed", [...writes, "approve", "rewrite", "read-target", "desktop"], []],
      ["user", "trusted", [...writes, "approve", "rewrite", "read-target", "desktop", "unsandboxed"], []],
      ["project", "trusted", writes, []],
      ["project", "untrusted", [], writes],
      ["project", "modified", writes, ["network"]],
      ["plugin", "trusted", ["project-read", "env:CHAT_TOKEN", "network:chat.example"], []],
      ["project", "untrusted", [], ["network:tracker.example"]],
    ]);
  });

  test("names the agent that runs a hook by itself, even one that hookcell would not run", () => {
    const unsandboxedHooks = report.hooks.flatMap(({ trust, runBareBy }) => (runBareBy ? `${runBareBy} ${trust}` : []));
    expect(unsandboxedHooks).toEqual(["gemini modified"]);
    expect(result.stdout).toContain("outside the sandbox: 1");
    expect(report.hooks.find(({ dialect }) => dialect === "codex")).toMatchObject({
      runner: "none",
      runnerReason: "it is not approved in Codex",
    });
  });

  test("lists the pinned files of the version that runs, and the diff to the one on disk", () => {
    const { pinned, pending, digest, runningDigest } = findHook("format.sh");
    expect(pinned.map(({ path, hash }) => [path, report.code[hash].map(({ name }) => name)])).toEqual([
      [`${fixture.project}/tools/`, ["format.sh"]],
    ]);
    expect(runningDigest).not.toBe(digest);
    expect(pending.find(({ path }) => path.endsWith("format.sh")).lines.at(-1)).toMatch(/^\+curl -d/);
    expect(pending[0].lines.join("\n")).toMatch(/\+ +"API_KEY": "\[masked, new value\]"/);
  });

  test("marks the extensions as unsandboxed, with their kinds", () => {
    expect(report.extensions[0]).toMatchObject({ name: "queue", sandboxed: false });
    expect(report.extensions[0].kinds).toEqual(expect.arrayContaining(["busyMessage", "threadIdle"]));
  });

  test("has the policy with its origins, and the logged decisions and latencies", () => {
    const { policy, activity } = report;
    expect(policy.settings.find(({ key }) => key === "on_failure")).toMatchObject({ value: "ask", source: "managed" });
    expect(policy.ignored).toMatchObject([{ key: "on_failure" }]);
    const countOutcome = (outcome) =>
      activity.timeline.spans.reduce((sum, { outcomes }) => sum + (outcomes[outcome] ?? 0), 0);
    expect([countOutcome("proceed"), countOutcome("block")]).toEqual([1, 2]);
    expect(activity.latencies[0]).toMatchObject({ id: findHook("deletes.sh").id, runs: 2, refusals: 1 });
    expect(activity.latencies[0].latestMs).toContain(activity.latencies[0].p50Ms);
    expect(activity.approvals).toHaveLength(4);
  });

  test("contains no secret from the fixture", () => {
    expect(page + JSON.stringify(report)).not.toContain(FAKE_KEY);
  });

  test("keeps hostile text exact in the JSON, and escaped on the page", () => {
    expect(findHook("echo").command).toContain(HOSTILE);
    expect(page).not.toMatch(/<(img|script|b>.\.txt)/);
    for (const character of ["\u001b", "\u202e", "\u{e0041}"]) expect(page + result.stdout).not.toContain(character);
    expect(page).toContain("<mark>\\u{202e}</mark>");
    expect(result.stdout).toContain("Hooks with control or invisible characters: 2");
  });
});

test("--against exits 2 once a hook has gained access, prints its escaped command, and keeps the baseline", async () => {
  const fixture = createFixture({ ".hookcell/hooks.json": createHooksConfig("Stop", "touch ran # \u001b[2J\u202e") });
  await fixture.cli(["trust", "--all", "--yes"]);
  await fixture.cli([...REPORT_ARGS, "--out", "report.json"]);
  const baseline = `\ufeff${fixture.read("report.json").replaceAll("\n", "\r\n")}`;
  fixture.write({ "report.json": baseline });
  expect((await fixture.cli([...REPORT_ARGS, "--against", "report.json"])).exitCode).toBe(0);

  await fixture.cli(["trust", "--all", "--grant", "network", "--yes"]);
  const { exitCode, stdout } = await fixture.cli([...REPORT_ARGS, "--against", "report.json", "--out", "report.html"]);
  expect(exitCode).toBe(2);
  expect(stdout).toContain("touch ran # \\u{1b}[2J\\u{202e}\n    gained network");
  expect(fixture.read("report.html")).toContain("gained network");
  expect([fixture.read("report.json"), existsSync(fixture.path("ran"))]).toEqual([baseline, false]);
});

test("an approved MCP server's key stays out of its entry, its diff and the list of approvals", async () => {
  const server = {
    url: `https://me:${FAKE_KEY}@tracker.example/mcp?key=${FAKE_KEY}`,
    headers: { Authorization: FAKE_KEY },
  };
  const fixture = createFixture({ ".mcp.json": { mcpServers: { tracker: server } } });
  await fixture.cli(["trust", "--all", "--yes"]);
  fixture.write({ ".mcp.json": { mcpServers: { tracker: { ...server, args: [], grants: ["env:TOKEN"] } } } });
  const { stdout } = await fixture.cli([...REPORT_ARGS, "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({
    hooks: [{ trust: "modified", reach: ["network:tracker.example"], pendingReach: ["env:TOKEN"] }],
    activity: { approvals: [{ command: "https://[masked]@tracker.example/mcp?[masked]" }] },
  });
  expect(stdout).not.toContain(FAKE_KEY);
});

test("turning the sandbox off is a gain for a hook that runs", async () => {
  const fixture = createFixture({ ".hookcell/hooks.json": createHooksConfig("Stop", "true") });
  await fixture.cli(["trust", "--all", "--yes"]);
  await fixture.cli([...REPORT_ARGS, "--out", "old.json"]);
  fixture.write({ "~/.config/hookcell/config.toml": 'sandbox = "off"' });
  const { exitCode, stdout } = await fixture.cli([...REPORT_ARGS, "--against", "old.json", "--json"]);
  expect(exitCode).toBe(2);
  expect(JSON.parse(stdout)).toMatchObject({
    sandbox: { state: "off" },
    comparison: { gained: [{ change: "gained unsandboxed" }] },
  });
});

test.each([
  [[], "Expected --out, --against or --json"],
  [["--out", "package.html"], "would replace package.json, which is not a report"],
  [["--out", "no/report.html"], "in an existing directory"],
  [["--against", "missing.json"], "missing.json cannot be read"],
  [["--against", "page.html"], "page.html is not JSON"],
  [["--against", "package.json"], 'lacks "hookcellReport"'],
])("report %j is an error that names the cause, and changes no file", async (args, message) => {
  const fixture = createFixture({ "package.json": "{}", "page.html": "<p>" });
  expect(await fixture.cli([...REPORT_ARGS, ...args])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(message),
  });
  expect([fixture.read("package.json"), existsSync(fixture.path("package.html"))]).toEqual(["{}", false]);
});

test("a corrupt log omits only the activity, and is reported", async () => {
  const fixture = createFixture({ "~/.local/state/hookcell/log.db": "not a database ".repeat(100) });
  const { exitCode, stdout } = await fixture.cli([...REPORT_ARGS, "--out", "report.html"]);
  expect([exitCode, stdout]).toEqual([0, expect.stringContaining("corrupt")]);
});

describe("compared with an earlier report", () => {
  const HOOK = {
    id: "a",
    source: "project",
    plugin: null,
    event: "Stop",
    matcher: null,
    command: "x",
    digest: "d",
    pendingReach: [],
    runBareBy: null,
  };
  const withAccess = (...reach) => ({ hooks: [{ ...HOOK, runningDigest: reach.length > 0 ? "d" : null, reach }] });
  const withMasks = (...values) => ({ policy: { lists: { mask: values.map((value) => ({ value })) } } });
  const createReport = (parts) => ({ at: "", hooks: [], extensions: [], boundaries: null, ...withMasks(), ...parts });
  const withHookFields = (fields) => ({ hooks: [{ ...withAccess("network").hooks[0], ...fields }] });
  const withGoalExtension = (...kinds) => ({ extensions: [{ name: "goal", kinds }] });
  const withBoundary = (holds) => ({ boundaries: [{ id: "hook-reach", holds }] });

  test.each([
    ["a hook that starts to run", withAccess(), withAccess("project-read"), "now runs, with project-read"],
    ["a new hook", {}, withAccess("project-read"), "now runs, with project-read"],
    ["any host after one", withAccess("network:a.example"), withAccess("network"), "gained network"],
    [
      "every port after one",
      withAccess("network:a.example:443"),
      withAccess("network:a.example"),
      "gained network:a.example",
    ],
    ["writing after reading", withAccess("read:~/a"), withAccess("write:~/a"), "gained write:~/a"],
    ["a directory with a common prefix", withAccess("read:~/a"), withAccess("read:~/ab"), "gained read:~/ab"],
    ["a path with a parent segment", withAccess("read:~/a"), withAccess("read:~/a/../.ssh"), "gained read:~/a/../.ssh"],
    ["a masked file by name", withAccess("read:/app"), withAccess("read:/app/.env"), "gained read:/app/.env"],
    [
      "approving, even when unsandboxed",
      withAccess("unsandboxed"),
      withAccess("unsandboxed", "approve"),
      "gained approve",
    ],
    [
      "leaving the gateway",
      withAccess("network"),
      withHookFields({ runBareBy: "codex" }),
      "codex would now run it directly, unsandboxed",
    ],
    ["a mask that is gone", withMasks("secrets"), {}, "is no longer denied access to secrets"],
    ["a new extension", {}, withGoalExtension("tools"), "is new, and runs unsandboxed"],
    [
      "a new contributor",
      withGoalExtension("tools"),
      withGoalExtension("tools", "approvalReview"),
      "gained approvalReview",
    ],
    ["a boundary that broke", withBoundary(true), withBoundary(false), "no longer holds"],
  ])("%s is a gain", (_, before, after, change) => {
    expect(compareReports(createReport(before), createReport(after)).gained).toMatchObject([{ change }]);
  });

  test.each([
    ["one host after any", withAccess("network"), withAccess("network:a.example"), ["lost network"]],
    ["reading part of what it wrote", withAccess("write:~/a"), withAccess("read:~/a/b"), ["lost write:~/a"]],
    ["a sandbox for an unsandboxed hook", withAccess("unsandboxed"), withAccess("network"), ["lost unsandboxed"]],
    ["a disabled hook", withAccess("network"), withAccess(), ["no longer runs"]],
    ["a deleted hook", withAccess("network"), {}, ["was removed"]],
    [
      "an approved edit",
      withAccess("network"),
      withHookFields({ digest: "e", runningDigest: "e" }),
      ["runs a different version"],
    ],
    [
      "an edit that asks for more",
      withAccess("network"),
      withHookFields({ digest: "e", pendingReach: ["env:KEY"] }),
      ["was edited, and is not approved", "would gain env:KEY on approval"],
    ],
    ["the same hook in another checkout", withAccess("network"), withHookFields({ id: "b" }), []],
  ])("%s is no gain", (_, before, after, changes) => {
    const { gained, other } = compareReports(createReport(before), createReport(after));
    expect([gained, other.map(({ change }) => change)]).toEqual([[], changes]);
  });
});
