import { cpSync, renameSync } from "node:fs";
import { expect, test } from "vitest";
import { createHooksConfig } from "../support/environment.ts";
import { createProjectFixture } from "../support/hooks.ts";

const PLUGIN_ROOT = "~/.claude/plugins/cache/market/demo";

function installPlugin(fixture, version, { word = "first", grants = [], files = {} } = {}) {
  const root = `${PLUGIN_ROOT}/${version}`;
  const handlers = ["a", "b", "c"].map((name) => ({ command: `sh "\${CLAUDE_PLUGIN_ROOT}/guard.sh" ${name}`, grants }));
  fixture.write({
    "~/.claude/settings.json": { enabledPlugins: { "demo@market": true } },
    "~/.claude/plugins/installed_plugins.json": {
      version: 2,
      plugins: { "demo@market": [{ scope: "user", installPath: fixture.path(root), version }] },
    },
    [`${root}/.claude-plugin/plugin.json`]: { name: "demo", version },
    [`${root}/hooks/hooks.json`]: createHooksConfig("PreToolUse", handlers),
    [`${root}/guard.sh`]: `[ $1 = a ] && echo ${word} >&2 && exit 2; exit 0`,
    ...Object.fromEntries(Object.entries(files).map(([name, text]) => [`${root}/${name}`, text])),
  });
}

const listTrustStates = async (fixture) => (await fixture.list()).hooks.map(({ trust }) => trust);

test("a plugin's name selects its hooks, and its update is one screen with the diff", async () => {
  const fixture = createProjectFixture({ ".claude/settings.json": createHooksConfig("Stop", "true") });
  installPlugin(fixture, "1.0.0");
  const { stdout } = await fixture.cli(["trust", "demo", "--yes"]);
  expect(stdout).toMatch(/^\nPlugin demo 1\.0\.0: 3 hooks, new\n.*\nApproved 3 hooks in plugin demo/s);
  expect(await listTrustStates(fixture)).toEqual(["untrusted", "trusted", "trusted", "trusted"]);

  installPlugin(fixture, "1.1.0", { files: { "README.md": "New text.\n" } });
  expect((await fixture.fire()).messages).toEqual([expect.stringMatching(/changed after.*hookcell trust demo$/)]);
  const update = (await fixture.cli(["trust", "demo@market", "--no-trial"])).stdout;
  expect(update).toMatch(/^\nPlugin demo 1\.0\.0 -> 1\.1\.0: 3 hooks, changed\n.*README\.md \(added\).*\+New text\./s);
  expect(update.split("\n").length).toBeLessThan(25);

  await fixture.cli(["disable", "demo"]);
  expect(await listTrustStates(fixture)).toEqual(["untrusted", "disabled", "disabled", "disabled"]);
});

test("copies of a plugin in two agents share a screen only if their code is identical", async () => {
  const fixture = createProjectFixture({ "~/.codex/config.toml": '[plugins."demo@market"]\nenabled = true\n' });
  installPlugin(fixture, "1.0.0");
  const copy = "~/.codex/plugins/cache/market/demo/1.0.0";
  cpSync(fixture.path(`${PLUGIN_ROOT}/1.0.0`), fixture.path(copy), { recursive: true });
  fixture.write({
    [`${copy}/.codex-plugin/plugin.json`]: { name: "demo", version: "1.0.0", hooks: "./codex.json" },
    [`${copy}/codex.json`]: createHooksConfig("Stop", "true"),
  });
  cpSync(fixture.path(copy), fixture.path(`${PLUGIN_ROOT}/1.0.0`), { recursive: true });
  const listHeadings = async () => (await fixture.cli(["trust", "--all", "--no-trial"])).stdout.match(/^Plugin .*/gm);
  expect(await listHeadings()).toEqual(["Plugin demo 1.0.0: 4 hooks, new"]);
  fixture.write({ [`${copy}/guard.sh`]: "false" });
  expect(await listHeadings()).toEqual(["Plugin demo 1.0.0: 1 hook, new", "Plugin demo 1.0.0: 3 hooks, new"]);
});

test("--follow-updates approves later versions until one requests a new grant, and can be revoked", async () => {
  const fixture = createProjectFixture();
  const installAndFire = async (version, options) => {
    installPlugin(fixture, version, { word: version, ...options });
    return (await fixture.fire()).reason;
  };
  await installAndFire("1.0.0");
  await fixture.cli(["trust", "demo", "--yes", "--no-trial", "--follow-updates"]);
  expect(await installAndFire("2.0.0")).toBe("2.0.0");
  expect(await installAndFire("3.0.0", { grants: ["network"] })).toBe("2.0.0");
  expect(await installAndFire("4.0.0")).toBe("4.0.0");

  await fixture.cli(["trust", "demo", "--no-follow-updates"]);
  expect(await installAndFire("5.0.0")).toBe("4.0.0");

  await fixture.cli(["trust", "demo", "--yes", "--no-trial", "--follow-updates"]);
  await fixture.cli(["revoke", "demo"]);
  expect(await installAndFire("6.0.0")).toBeNull();
});

test("a second clone and a moved project reuse the grants of identical content, after one review", async () => {
  const fixture = createProjectFixture({
    ".claude/settings.json": createHooksConfig("Stop", "sh hooks/a.sh"),
    ".hookcell/hooks.json": createHooksConfig("Stop", "true"),
    "hooks/a.sh": "true",
  });
  await fixture.trust(["read:~/rules"]);
  for (const name of ["~/clone", "~/edited"]) cpSync(fixture.project, fixture.path(name), { recursive: true });
  renameSync(fixture.project, fixture.path("~/moved"));
  fixture.write({ "~/edited/hooks/a.sh": "false" });
  const hasGrant = async (cwd) =>
    (await fixture.list({ cwd })).hooks.map(({ grants }) => grants.includes("read:~/rules"));

  for (const cwd of ["~/clone", "~/moved"].map(fixture.path)) {
    expect(await hasGrant(cwd)).toEqual([false, false]);
    const { stdout } = await fixture.cli(["trust", "--all", "--yes"], { cwd });
    expect(stdout.match(/^\S.*hooks?\b.*/gm)).toEqual([expect.stringContaining("2 hooks identical")]);
    expect(await hasGrant(cwd)).toEqual([true, true]);
  }
  await fixture.cli(["trust", "--all", "--yes", "--no-trial"], { cwd: fixture.path("~/edited") });
  expect(await hasGrant(fixture.path("~/edited"))).toEqual([true, false]);
});

test("under managed_only, trust fails and stores no approval", async () => {
  const fixture = createProjectFixture({
    ".claude/settings.json": createHooksConfig("Stop", "true"),
    "~/.config/hookcell/config.toml": "managed_only = true",
  });
  const { stdout, stderr, exitCode } = await fixture.cli(["trust", "--all", "--yes"]);
  expect([exitCode, stdout, stderr]).toEqual([1, "Nothing was approved.", expect.stringContaining("[[allow]]")]);
  fixture.write({ "~/.config/hookcell/config.toml": "" });
  expect(await listTrustStates(fixture)).toEqual(["untrusted"]);
});
