import { cpSync, renameSync, rmSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { BLOCK, createApprovedHookFixture, createProjectFixture } from "../../support/hooks.ts";

const BLOCKED = { outcome: "block", reason: "refused" };
const CACHE = "~/.claude/plugins/cache/market/demo";
const INSTALLED = "~/.claude/plugins/installed_plugins.json";
const COMMAND = "sh ${CLAUDE_PLUGIN_ROOT}/guard.sh";
const REQUOTED = 'sh "${CLAUDE_PLUGIN_ROOT}/guard.sh"';

function installPlugin(fixture, version, files = {}) {
  const root = fixture.path(`${CACHE}/${version}`);
  const contents = {
    ".claude-plugin/plugin.json": { name: "demo-guard" },
    "hooks/hooks.json": createHooksConfig("PreToolUse", COMMAND),
    "guard.sh": BLOCK,
    ...files,
  };
  rmSync(fixture.path(CACHE), { recursive: true, force: true });
  fixture.write({
    ...Object.fromEntries(Object.entries(contents).map(([name, content]) => [`${root}/${name}`, content])),
    [INSTALLED]: { plugins: { "demo@market": [{ installPath: root }] } },
    "~/.claude/settings.json": { enabledPlugins: { "demo@market": true } },
  });
}

async function createApprovedPlugin() {
  const fixture = createProjectFixture();
  installPlugin(fixture, "1.0.0");
  await fixture.trust();
  return fixture;
}

/** Rewrites trust.db in format version 1, which recorded no guard of a plugin and one guard for each id. */
function downgradeTrustStore(fixture) {
  const sql = `DELETE FROM guards WHERE base GLOB 'plugin:*' OR rowid NOT IN (SELECT max(rowid) FROM guards GROUP BY id);
    DROP INDEX guards_by_directory; ALTER TABLE guards DROP COLUMN directory_id;
    CREATE TABLE stop_blocks (key, turn, count, reason, at); PRAGMA user_version = 1`;
  const database = new Sqlite(fixture.path("~/.local/state/hookcell/trust.db"));
  const laterTables = `SELECT name FROM sqlite_schema WHERE type = 'table'
    AND name NOT IN ('approvals', 'disabled', 'guards', 'measured')`;
  for (const name of database.prepare(laterTables).pluck().all()) database.exec(`DROP TABLE ${name}`);
  database.exec(sql).close();
}

describe("an approved plugin guard", () => {
  const createUpdate = (files) => (fixture) => installPlugin(fixture, "2.0.0", { "guard.sh": "exit 0", ...files });

  test.for([
    ["requotes its command", createUpdate({ "hooks/hooks.json": createHooksConfig("PreToolUse", REQUOTED) })],
    ["has invalid JSON in hooks.json", createUpdate({ "hooks/hooks.json": "{" })],
    ["has invalid JSON in its manifest", createUpdate({ ".claude-plugin/plugin.json": "{" })],
    ["leaves no directory", (fixture) => rmSync(fixture.path(CACHE), { recursive: true })],
    ["corrupts the list of installed plugins", (fixture) => fixture.write({ [INSTALLED]: "{" })],
  ])("runs until the plugin is disabled, after an update that %s", async ([, applyUpdate]) => {
    const fixture = await createApprovedPlugin();
    applyUpdate(fixture);
    expect(await fixture.fire()).toMatchObject(BLOCKED);
    fixture.write({ "~/.claude/settings.json": { enabledPlugins: { "demo@market": false } } });
    expect(await fixture.fire()).toMatchObject({ outcome: "proceed", runs: [] });
  });

  test("that was approved in format version 1 survives an update before its first event", async () => {
    const fixture = await createApprovedPlugin();
    downgradeTrustStore(fixture);
    createUpdate({ "hooks/hooks.json": createHooksConfig("PreToolUse", REQUOTED) })(fixture);
    expect(await fixture.fire()).toMatchObject(BLOCKED);
    await fixture.trust();
    expect(await fixture.fire()).toMatchObject({ outcome: "proceed", messages: [] });
  });

  test("that a policy lists survives a move to a versioned directory that is missing", async () => {
    const fixture = createProjectFixture();
    const listPlugin = (version) =>
      fixture.write({ "~/.config/hookcell/config.toml": `plugins = ["${CACHE}/${version}"]` });
    installPlugin(fixture, "1.0.0");
    fixture.write({ "~/.claude/settings.json": {} });
    listPlugin("1.0.0");
    await fixture.trust();
    listPlugin("2.0.0");
    expect(await fixture.fire()).toMatchObject(BLOCKED);
  });

  test("is replaced by `trust --all` only if the update is valid", async () => {
    const fixture = await createApprovedPlugin();
    createUpdate({ "hooks/hooks.json": "{" })(fixture);
    expect(await fixture.cli(["trust", "--all", "--yes"])).toMatchObject({ exitCode: 1 });
    expect(await fixture.fire()).toMatchObject(BLOCKED);

    createUpdate({ "hooks/hooks.json": createHooksConfig("PreToolUse", REQUOTED) })(fixture);
    expect(await fixture.cli(["trust", "--all", "--yes"])).toMatchObject({ exitCode: 0 });
    expect(await fixture.fire()).toMatchObject({ outcome: "proceed", messages: [], runs: [{ command: REQUOTED }] });
  });
});

describe("two guards that differ only in env", () => {
  const FILE = ".hookcell/hooks.json";
  const createConfig = (...words) =>
    createHooksConfig(
      "PreToolUse",
      words.map((WORD) => ({ command: `! grep -q "$WORD" || ${BLOCK}`, env: { WORD } })),
    );
  const getOutcomes = (fixture) =>
    Promise.all(["alpha", "beta"].map(async (command) => (await fixture.fire({ tool_input: { command } })).outcome));

  test.for([
    ["alpha", ["block", "proceed"]],
    ["beta", ["proceed", "block"]],
  ])("both run when only %s remains, until the removal is accepted", async ([remaining, expected]) => {
    const fixture = createProjectFixture({ [FILE]: createConfig("alpha", "beta") });
    await fixture.trust();
    fixture.write({ [FILE]: createConfig(remaining) });
    expect(await getOutcomes(fixture)).toEqual(["block", "block"]);
    expect((await fixture.list()).hooks.map(({ removed }) => removed)).toEqual([false, true]);
    await fixture.trust();
    expect(await getOutcomes(fixture)).toEqual(expected);
  });

  test("both run if one is deleted before the first event after format version 1", async () => {
    const fixture = createProjectFixture({ [FILE]: createConfig("alpha", "beta") });
    await fixture.trust();
    downgradeTrustStore(fixture);
    fixture.write({ [FILE]: createConfig("beta") });
    expect(await getOutcomes(fixture)).toEqual(["block", "block"]);
    await fixture.trust();
    expect(await getOutcomes(fixture)).toEqual(["proceed", "block"]);
  });

  test("each keep their own approved version when both are edited", async () => {
    const fixture = createProjectFixture({ [FILE]: createConfig("alpha", "beta") });
    await fixture.trust();
    fixture.write({ [FILE]: createConfig("gamma", "delta") });
    expect(await getOutcomes(fixture)).toEqual(["block", "block"]);
    await fixture.trust();
    expect(await getOutcomes(fixture)).toEqual(["proceed", "proceed"]);
    expect((await fixture.list()).hooks).toHaveLength(2);
  });
});

describe("a project's guard", () => {
  const createProject = () =>
    createApprovedHookFixture('sh "$CLAUDE_PROJECT_DIR/hooks/guard.sh"', {
      files: { "hooks/guard.sh": BLOCK },
      grants: ["env:LEVEL"],
    });

  test("keeps its approval and grants when the project is renamed, but not in a copy", async () => {
    const fixture = await createProject();
    const [renamed, copy] = [fixture.path("~/renamed"), fixture.path("~/copy")];
    cpSync(fixture.project, copy, { recursive: true });
    renameSync(fixture.project, renamed);
    expect((await fixture.fire({ cwd: copy }, { cwd: copy })).runs).toMatchObject([{ cause: "untrusted" }]);
    expect(await fixture.fire({ cwd: renamed }, { cwd: renamed })).toMatchObject({ ...BLOCKED, messages: [] });
    expect((await fixture.list({ cwd: renamed })).hooks).toMatchObject([
      { trust: "trusted", grants: expect.arrayContaining(["env:LEVEL"]) },
    ]);
  });

  test("runs after the project is deleted, until the command in its message is run", async () => {
    const fixture = await createProject();
    const hooks = fixture.open();
    expect(await hooks.fire(fixture.payload())).toMatchObject(BLOCKED);
    rmSync(fixture.project, { recursive: true });
    expect(await hooks.fire(fixture.payload())).toMatchObject(BLOCKED);

    const verdict = await fixture.fire();
    expect(verdict).toMatchObject(BLOCKED);
    const [, id] = /no longer exists.*hookcell revoke (\w+)/.exec(verdict.messages.join());
    expect(await fixture.cli(["revoke", id], { cwd: fixture.home })).toMatchObject({ exitCode: 0 });
    expect((await fixture.fire()).runs).toEqual([]);
  });

  test("whose approved copy is deleted is copied again if unchanged, and otherwise awaits review", async () => {
    const fixture = await createProject();
    const deleteCopies = () => rmSync(fixture.path("~/.local/state/hookcell/code"), { recursive: true });
    deleteCopies();
    expect(await fixture.fire()).toMatchObject(BLOCKED);

    deleteCopies();
    fixture.write({ "hooks/guard.sh": "exit 0" });
    expect(await fixture.fire()).toMatchObject({ outcome: "ask", reason: expect.stringContaining("hookcell trust") });
    expect(await fixture.cli(["trust", "--all", "--yes"])).toMatchObject({ exitCode: 0 });
    expect((await fixture.fire()).outcome).toBe("proceed");
  });
});

test("a hook whose code names properties of Object.prototype is approved and runs", async () => {
  const script = `function $constructor() {}\nprocess.env.hasOwnProperty("CI");\nprocess.env.__proto__;\nprocess.exit(2);`;
  const fixture = createProjectFixture({
    ".claude/settings.json": createHooksConfig("PreToolUse", "node hooks/guard.cjs"),
    "hooks/guard.cjs": script,
  });
  expect(await fixture.cli(["trust", "--all", "--yes"])).toMatchObject({ exitCode: 0, stderr: "" });
  expect((await fixture.fire({ tool_name: "constructor" })).outcome).toBe("block");
});
