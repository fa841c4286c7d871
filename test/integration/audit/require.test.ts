import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { matchDenial } from "../../engine/gateway/installed-gateway.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { requireRoot } from "../../support/prerequisites.ts";
import { AUDIT, createRolloutFixture, getPluginRoot, installPlugin, SETTINGS } from "./fixture.ts";

const REQUIRE = '[[require]]\nplugin = "guard@corp"\n';
const GUARD = "grep -q push && { echo refused >&2; exit 2; }; exit 0";
const matchBlock = (text) => ({ outcome: "block", reason: expect.stringContaining(text) });

async function createVettedFixture(policy) {
  const fixture = createRolloutFixture(policy);
  const root = installPlugin(fixture, "1.0.0", GUARD);
  fixture.writeEtc({ "hookcell/policy.d/guard.toml": (await fixture.cli(["policy", "--vet", root])).stdout });
  return fixture;
}

test("gates block while a required plugin is missing, disabled or without a sandbox, and other events do not", async () => {
  const fixture = await createVettedFixture(REQUIRE);
  expect(await fixture.fire()).toMatchObject({ outcome: "proceed", messages: [] });

  const prefix = [...fixture.prefix, "--ro-bind", "/bin/false", "/usr/bin/bwrap"];
  expect(await fixture.fire("UserPromptSubmit", [], { prefix })).toMatchObject(matchBlock("its hooks have no sandbox"));

  const [{ id }] = (await fixture.readJson(["list"])).hooks;
  await fixture.cli(["disable", id]);
  expect(await fixture.fire()).toMatchObject(matchBlock(`hookcell enable ${id}`));
  await fixture.cli(["enable", id]);
  expect((await fixture.fire()).outcome).toBe("proceed");

  fixture.write({ [SETTINGS]: { enabledPlugins: { "guard@corp": false } } });
  for (const event of ["PreToolUse", "UserPromptSubmit"])
    expect(await fixture.fire(event)).toMatchObject(
      matchBlock("requires the plugin guard@corp, but it is not installed, or not enabled"),
    );
  expect((await fixture.fire("PostToolUse")).outcome).toBe("proceed");
  expect((await fixture.cli(["log"])).stdout).toMatch(/blocked +UserPromptSubmit.*\[\[require\]\] guard@corp/);
  for (const [command, exitCode] of [
    ["doctor", 1],
    ["policy", 1],
    ["list", 0],
  ])
    expect(await fixture.cli([command])).toMatchObject({ exitCode, stdout: expect.stringContaining("Gates block") });
});

test("an unvetted version blocks even if the user approves it, and so does the name from another marketplace", async () => {
  const fixture = await createVettedFixture(REQUIRE);
  installPlugin(fixture, "2.0.0", "exit 0");
  expect(await fixture.fire()).toMatchObject(matchBlock("its version 2.0.0 is not vetted"));
  await fixture.cli(["trust", "--all", "--yes"]);
  expect(await fixture.fire()).toMatchObject(matchBlock("hookcell policy --vet"));

  const installPath = fixture.path(getPluginRoot("1.0.0"));
  fixture.write({
    "~/.claude/plugins/installed_plugins.json": { plugins: { "guard@other": [{ installPath }] } },
    [SETTINGS]: { enabledPlugins: { "guard@other": true } },
  });
  expect(await fixture.fire()).toMatchObject(matchBlock("not installed"));
});

test("after an update, the vetted version keeps guarding, even if its own event has never fired", async () => {
  const fixture = await createVettedFixture(`managed_only = true\n${REQUIRE}`);
  await fixture.fire("UserPromptSubmit");
  installPlugin(fixture, "2.0.0", "exit 0");
  expect((await fixture.fire()).outcome).toBe("proceed");
  expect(await fixture.fire("PreToolUse", ["--command", "git push"])).toMatchObject({
    outcome: "block",
    reason: "refused",
  });
});

test("doctor fails if a newer version of a vetted guard was installed first, until the operator supplies the vetted one", async () => {
  const fixture = await createVettedFixture("managed_only = true");
  installPlugin(fixture, "2.0.0", "exit 0");
  expect(await fixture.cli(["doctor"])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining("The policy vets guard@corp, but not version 2.0.0"),
  });

  fixture.writeEtc({ "hookcell/policy.d/require.toml": `plugins = ["${getPluginRoot("1.0.0")}"]\n${REQUIRE}` });
  expect(await fixture.fire("PreToolUse", ["--command", "git push"])).toMatchObject({
    outcome: "block",
    reason: "refused",
  });
});

test("an entry applies only to its agents, and an invalid one is an error", async () => {
  const fixture = createRolloutFixture(`${REQUIRE}agents = ["codex"]`, { "bad.toml": '[[require]]\nplugin = "a@b@c"' });
  expect((await fixture.fire("PreToolUse", ["--host", "codex"])).outcome).toBe("block");
  expect((await fixture.fire("PreToolUse", ["--host", "claude"])).outcome).toBe("proceed");
  expect(await fixture.cli(["policy", "--check", "bad.toml"])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining("plugin"),
  });
});

test("in audit mode, an unmet entry is reported and logged, and blocks nothing", async () => {
  const fixture = createRolloutFixture(AUDIT + REQUIRE);
  expect(await fixture.fire()).toMatchObject({
    outcome: "proceed",
    messages: [expect.stringContaining("gates will block")],
  });
  expect((await fixture.cli(["policy", "--audit"])).stdout).toMatch(
    /guard@corp.*\n.*every gate would block.*\(missing\)/,
  );
});

test("the managed gateway blocks until the plugin is installed", async (context) => {
  requireRoot(context);
  const fixture = await createVettedFixture(REQUIRE);
  fixture.write({ [SETTINGS]: {} });
  await fixture.installManaged();
  expect(await fixture.sendEvent("PreToolUse", { session_id: "one" })).toMatchObject(
    matchDenial("Install and enable it in Claude Code"),
  );
  installPlugin(fixture, "1.0.0", GUARD);
  expect(await fixture.sendEvent("PreToolUse", { session_id: "one" })).toEqual({});
});

test("--vet includes the needs that a sample event does not reach", async () => {
  const fixture = createRolloutFixture(AUDIT, { "~/.rules/word": "" });
  const script =
    'input=$(cat); case $input in *deploy*) cat "$(dirname ~/x)/.ru"les/word; echo "$DEPLOY_TOKEN" >/dev/null;; esac';
  const root = installPlugin(fixture, "1.0.0", script);
  const readGrants = async () =>
    parse((await fixture.cli(["policy", "--vet", root], { env: { DEPLOY_TOKEN: "planted" } })).stdout).allow.map(
      ({ grants }) => grants,
    );
  expect(await readGrants()).toEqual([["env:DEPLOY_TOKEN"]]);
  await fixture.fire("PreToolUse", ["--command", "deploy"]);
  expect(await readGrants()).toEqual([["read:~/.rules", "env:DEPLOY_TOKEN"]]);

  const handlers = [
    { type: "http", url: "http://127.0.0.1:9/check" },
    { command: "true", grants: ["git-write"] },
    "exit 1",
    ":",
  ];
  fixture.write({ [`${root}/hooks/hooks.json`]: createHooksConfig("PreToolUse", handlers) });
  expect(await readGrants()).toEqual([["network:127.0.0.1:9"], ["git-write"], undefined, []]);
});
