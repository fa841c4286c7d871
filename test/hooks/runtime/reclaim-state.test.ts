import { execFileSync } from "node:child_process";
import { existsSync, globSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { createProjectFixture } from "../../support/hooks.ts";

const STATE = "~/.local/state/hookcell";
const DAY = 24 * 3600 * 1000;

function createPluginFixture() {
  const fixture = createProjectFixture({ "~/plugin/.claude-plugin/plugin.json": { name: "guard" } });
  const options = { plugins: [fixture.path("~/plugin")], needApproval: true };
  const installVersion = (version, script = `echo version ${version} >&2; exit 2`) =>
    fixture.write({
      "~/plugin/guard.sh": script,
      "~/plugin/hooks/hooks.json": {
        hooks: {
          ...createHooksConfig("PreToolUse", 'sh "$CLAUDE_PLUGIN_ROOT/guard.sh"').hooks,
          ...createHooksConfig("Stop", `true ${version}`).hooks,
        },
      },
    });
  return {
    ...fixture,
    options,
    installVersion,
    countSnapshots: () => readdirSync(fixture.path(`${STATE}/code`)).length,
  };
}

function advanceClock(days) {
  vi.setSystemTime(Date.now() + days * DAY);
  onTestFinished(() => vi.useRealTimers());
}

test("plugin updates leave two snapshots, and every approved version still runs", async () => {
  const { options, installVersion, countSnapshots, trust, fire } = createPluginFixture();
  for (const version of [1, 2, 3, 4, 5]) {
    installVersion(version);
    await trust([], options);
  }
  expect(countSnapshots()).toBe(2);
  installVersion(6);
  expect(await fire({}, options)).toMatchObject({ reason: "version 5", runs: [{ trust: "modified" }] });
  installVersion(1);
  expect(await fire({}, options)).toMatchObject({ reason: "version 1", runs: [{ trust: "trusted" }] });
});

test("the snapshot of a running hook is retained", async () => {
  const { options, installVersion, countSnapshots, trust, fire, path, write } = createPluginFixture();
  const script = 'touch started; until [ -e resume ]; do sleep 0.05; done; wc -l <"$0" >&2; exit 2\n';
  installVersion(1, script);
  await trust(["project-write"], options);
  const verdict = fire({}, options);
  await expect.poll(() => existsSync(path("started")), { timeout: 30_000 }).toBe(true);
  for (const version of [2, 3, 4]) {
    installVersion(version);
    await trust([], options);
  }
  expect(countSnapshots()).toBe(3);
  write({ resume: "" });
  expect(await verdict).toMatchObject({ reason: expect.stringMatching(/^1\b/) });
});

test("the private directory of a deleted project is removed after a week, and no other", async () => {
  const command = "mkdir -p ~/data/sub; chmod 500 ~/data; echo >>/tmp/count; wc -l </tmp/count >&2; exit 2";
  const fixture = createProjectFixture({ "~/.claude/settings.json": createHooksConfig("PreToolUse", command) });
  await fixture.trust();
  const [deleted, moved] = ["~/deleted", "~/moved"].map(fixture.path);
  const fireIn = (cwd) => fixture.fire({ cwd }, { cwd });
  for (const cwd of [fixture.project, deleted, moved]) {
    mkdirSync(join(cwd, ".git"), { recursive: true });
    await fireIn(cwd);
  }
  onTestFinished(() => void execFileSync("chmod", ["-R", "u+rwX", fixture.path(STATE)]));
  const countHomes = () => readdirSync(fixture.path(`${STATE}/homes`)).length;
  rmSync(deleted, { recursive: true });
  renameSync(moved, `${moved}.bak`);

  advanceClock(2);
  await fixture.list();
  expect(countHomes()).toBe(3);
  renameSync(`${moved}.bak`, moved);
  advanceClock(6);
  await fixture.list();
  expect(countHomes()).toBe(2);
  for (const cwd of [fixture.project, moved])
    expect(await fireIn(cwd)).toMatchObject({ reason: expect.stringMatching(/^2\b/) });
});

test("a private directory from release 0.1.0 is removed after 90 days, unless a run has used it", async () => {
  const fixture = createProjectFixture({ "~/.claude/settings.json": createHooksConfig("PreToolUse", "true") });
  await fixture.trust();
  await fixture.fire();
  const listHomes = () => readdirSync(fixture.path(`${STATE}/homes`));
  const usedHomes = listHomes();
  rmSync(fixture.path(`${STATE}/homes/${usedHomes[0]}/origin`), { recursive: true });
  fixture.write({ [`${STATE}/homes/0123456789abcdef/home/data`]: "" });
  for (const days of [2, 89]) {
    advanceClock(days);
    await fixture.list();
  }
  expect(listHomes()).toHaveLength(2);
  await fixture.fire();
  advanceClock(2);
  await fixture.list();
  expect(listHomes()).toEqual(usedHomes);
});

test("a plugin's packages are removed a week after their last use, except for the version in use", async () => {
  const { options, installVersion, trust, fire, list, write, path } = createPluginFixture();
  installVersion(
    1,
    'cd "$CLAUDE_PLUGIN_ROOT"; : npm install; echo >>node_modules/n; wc -l <node_modules/n >&2; exit 2',
  );
  async function runVersion(version) {
    write({ "~/plugin/package.json": { dependencies: { rules: `${version}.0.0` } } });
    await trust([], options);
    return (await fire({}, options)).reason;
  }
  const countStorages = () => globSync("*/hooks/*/*node_modules+/content/n", { cwd: path(`${STATE}/homes`) }).length;
  for (const version of [1, 2, 3]) await runVersion(version);
  advanceClock(2);
  expect(await runVersion(1)).toMatch(/^2\b/);
  expect(countStorages()).toBe(3);
  advanceClock(30);
  await list(options);
  expect(countStorages()).toBe(1);
  expect(await runVersion(1)).toMatch(/^3\b/);
});
