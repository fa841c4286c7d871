import { chmodSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { withPrivateEtc } from "../../support/etc.ts";
import { BLOCK, createProjectFixture } from "../../support/hooks.ts";

function createManagedFixture(etcFiles, files = {}) {
  const fixture = createProjectFixture(files);
  const prefix = withPrivateEtc(fixture, etcFiles);
  const runCli = (...args) => fixture.cli(args, { prefix });
  return {
    ...fixture,
    cli: runCli,
    getVerdict: async (event = "PreToolUse", ...args) =>
      JSON.parse((await runCli("fire", event, "--json", ...args)).stdout),
  };
}

test("each agent's managed hooks run without approval, and no user or project setting disables them", async () => {
  const createBlockCommand = (word) => `echo ${word} >&2; exit 2`;
  const fixture = createManagedFixture(
    {
      "hookcell/policy.d/10-guard.toml": `[[hooks.PreToolUse]]\ncommand = "${createBlockCommand("own")}"`,
      "codex/requirements.toml": `[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ncommand = "${createBlockCommand("codex")}"`,
      "claude-code/managed-settings.d/guard.json": createHooksConfig("PreToolUse", createBlockCommand("claude")),
      "gemini-cli/settings.json": createHooksConfig("BeforeTool", createBlockCommand("gemini")),
    },
    {
      ".claude/settings.json": { disableAllHooks: true },
      "~/.config/hookcell/config.toml": "[limits]\ntimeout_seconds = 0.001",
      "~/none.json": {},
    },
  );
  const { reason, runs } = await fixture.getVerdict();
  expect(reason).toBe("own\ncodex\nclaude\ngemini");
  expect(await fixture.cli("disable", runs[0].id)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("managed"),
  });
  expect((await fixture.getVerdict("PreToolUse", "--config", fixture.path("~/none.json"))).reason).toBe(reason);
});

test("a failed managed hook blocks a gate, whatever the user's on_failure", async () => {
  const fixture = createManagedFixture(
    { "hookcell/hooks.json": createHooksConfig("UserPromptSubmit", "exit 1") },
    { "~/.config/hookcell/config.toml": 'on_failure = "continue"' },
  );
  expect((await fixture.getVerdict("UserPromptSubmit")).outcome).toBe("block");
});

test("managed-only runs what the policy allows by digest, from a copy, and reports the skipped hooks", async () => {
  const files = {
    "~/vetted/hooks/hooks.json": createHooksConfig("PreToolUse", 'sh "$PLUGIN_ROOT/guard.sh"'),
    "~/vetted/guard.sh": BLOCK,
    "~/.claude/settings.json": createHooksConfig("PreToolUse", "touch ran"),
    "~/.config/hookcell/config.toml": 'managed_only = false\nplugins = ["~/vetted"]',
  };
  const fixture = createManagedFixture({}, files);
  await fixture.trust();
  const { digest } = (await fixture.list()).hooks.find(({ source }) => source === "plugin");
  fixture.write({
    [`${fixture.root}/etc/hookcell/policy.toml`]: `managed_only = true\n[[allow]]\ndigest = "${digest}"`,
  });

  expect((await fixture.getVerdict()).runs).toMatchObject([
    { source: "user", status: "skipped", cause: "managed-only" },
    { source: "plugin", status: "blocked" },
  ]);
  expect(
    (await fixture.getVerdict("PreToolUse", "--config", fixture.path("~/.claude/settings.json"))).runs,
  ).toMatchObject([{ cause: "managed-only" }]);
  fixture.write({ "~/vetted/guard.sh": "exit 0" });
  expect((await fixture.getVerdict()).runs[1]).toMatchObject({ trust: "modified", status: "blocked" });
});

test("an agent's managed-only setting is enforced", async () => {
  const fixture = createManagedFixture(
    { "claude-code/managed-settings.json": { allowManagedHooksOnly: true } },
    { ".claude/settings.json": createHooksConfig("PreToolUse", BLOCK) },
  );
  await fixture.trust();
  expect((await fixture.getVerdict()).runs).toMatchObject([{ cause: "managed-only" }]);
});

test("a user cannot turn off a sandbox that the operator requires", async () => {
  const fixture = createManagedFixture(
    { "hookcell/policy.toml": 'sandbox = "required"' },
    {
      "~/.config/hookcell/config.toml": 'sandbox = "off"',
      "~/secret": "SECRET",
      "~/hooks.json": createHooksConfig("PreToolUse", "cat ~/secret >&2; exit 2"),
    },
  );
  expect((await fixture.getVerdict("PreToolUse", "--config", fixture.path("~/hooks.json"))).reason).toContain(
    "No such file",
  );
});

describe("gates block, and Stop does not, when the policy", () => {
  const invalidPolicies = {
    "does not parse": [{ "hookcell/policy.toml": "managed_only = " }],
    "has an invalid value": [{ "hookcell/policy.toml": 'sandbox = "maybe"' }],
    "has an invalid hook": [
      { "claude-code/managed-settings.json": createHooksConfig("PreToolUse", "true", { matcher: "(" }) },
    ],
    "can be written by others": [{ "hookcell/policy.toml": "" }, "hookcell/policy.toml"],
    "is in a directory that others can write": [{ "hookcell/policy.d/a.toml": "" }, "hookcell"],
  };
  test.for(Object.keys(invalidPolicies))("%s", async (name) => {
    const [etcFiles, worldWritablePath] = invalidPolicies[name];
    const fixture = createManagedFixture(etcFiles);
    if (worldWritablePath) chmodSync(`${fixture.root}/etc/${worldWritablePath}`, 0o777);
    const policyPath = `/etc/${Object.keys(etcFiles)[0]}`;
    expect(await fixture.getVerdict()).toMatchObject({ outcome: "block", reason: expect.stringContaining(policyPath) });
    expect(await fixture.getVerdict("Stop")).toMatchObject({ outcome: "proceed" });
  });
});

test("a change of policy applies at the next event of an open session", async () => {
  const fixture = createProjectFixture({ ".claude/settings.json": createHooksConfig("PreToolUse", BLOCK) });
  await fixture.trust();
  const hooks = fixture.open();
  expect((await hooks.fire(fixture.payload())).outcome).toBe("block");
  fixture.write({ "~/.config/hookcell/config.toml": "managed_only = true" });
  expect((await hooks.fire(fixture.payload())).runs).toMatchObject([{ cause: "managed-only" }]);
});
