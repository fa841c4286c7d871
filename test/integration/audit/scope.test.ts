import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { computeApprovalHash } from "../../../agents/codex/approval-hash.ts";
import { resolveUserDirectories } from "../../../agents/user-directories.ts";
import { getAdoptionRecordPath } from "../../../engine/gateway/coverage/adoption-record.ts";
import { matchDenial } from "../../engine/gateway/installed-gateway.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { requireRoot } from "../../support/prerequisites.ts";
import { AUDIT, createRolloutFixture, installPlugin, SETTINGS } from "./fixture.ts";

const COMMAND = "touch ~/ran";
const HOOKS = createHooksConfig("PreToolUse", COMMAND);
const USER_CONFIG = "~/.config/hookcell/config.toml";
const hasRun = (fixture) => existsSync(fixture.path("~/ran"));

test.each([
  ["a user, with no managed policy", undefined, { [USER_CONFIG]: AUDIT }, "audit"],
  ["a user, against an explicit enforce", 'mode = "enforce"', { [USER_CONFIG]: AUDIT }, "enforce"],
  ["a user, against a managed policy that omits it", 'on_failure = "ask"', { [USER_CONFIG]: AUDIT }, "enforce"],
  ["a user who enforces during an audit", AUDIT, { [USER_CONFIG]: 'mode = "enforce"' }, "enforce"],
  [
    "a project",
    undefined,
    { ".hookcell/config.toml": AUDIT, ".hookcell/policy.toml": AUDIT, ".hookcell/hooks.json": { mode: "audit" } },
    "enforce",
  ],
])("the mode, when set by %s", async (_, policy, files, mode) => {
  const fixture = createRolloutFixture(policy, { ...files, [SETTINGS]: HOOKS });
  await fixture.fire();
  expect(hasRun(fixture)).toBe(mode === "audit");
  expect((await fixture.readJson(["policy"])).settings).toContainEqual(
    expect.objectContaining({ key: "mode", value: mode }),
  );
  expect((await fixture.readJson(["list"])).mode).toBe(mode);
});

test("a user's audit mode leaves a managed hook in its sandbox", async () => {
  const fixture = createRolloutFixture(undefined, { [USER_CONFIG]: AUDIT });
  fixture.writeEtc({ "hookcell/hooks.json": HOOKS });
  expect((await fixture.fire()).runs).toMatchObject([{ source: "managed", status: "completed" }]);
  expect(hasRun(fixture)).toBe(false);
});

const approvalHash = computeApprovalHash({ event: "PreToolUse", group: {}, handler: { command: COMMAND } });
const formatCodexState = (fixture, file, state) => `[hooks.state."${fixture.path(file)}:pre_tool_use:0:0"]\n${state}\n`;
const APPROVED = `trusted_hash = "${approvalHash}"`;
const createCodexFiles =
  (file, state, rest = "") =>
  (fixture) => ({
    [file]: HOOKS,
    "~/.codex/config.toml": formatCodexState(fixture, file, state) + rest.replace("PROJECT", fixture.project),
  });
const createAdoptedFiles = (original) => (fixture) => ({
  ...createCodexFiles("~/.codex/hooks.json", `${APPROVED}\nenabled = false`)(fixture),
  [getAdoptionRecordPath("codex", resolveUserDirectories(fixture.env))]: {
    keys: { [`${fixture.path("~/.codex/hooks.json")}:pre_tool_use:0:0`]: { original } },
  },
});
const createGeminiFiles =
  (trust, settings = {}) =>
  (fixture) => ({
    ".gemini/settings.json": createHooksConfig("BeforeTool", COMMAND),
    "~/.gemini/settings.json": settings,
    "~/.gemini/trustedFolders.json": trust ? { [fixture.project]: trust } : {},
  });

test.each([
  ["a project's hook in Claude Code", () => ({ ".claude/settings.json": HOOKS }), true],
  ["a hook under disableAllHooks", () => ({ [SETTINGS]: { ...HOOKS, disableAllHooks: true } }), false],
  ["an unapproved hook in a project's .hookcell", () => ({ ".hookcell/hooks.json": HOOKS }), false],
  ["a hook that Codex approves", createCodexFiles("~/.codex/hooks.json", APPROVED), true],
  ["a hook that Codex has not approved", createCodexFiles("~/.codex/hooks.json", ""), false],
  ["a hook that is disabled in Codex", createCodexFiles("~/.codex/hooks.json", `${APPROVED}\nenabled = false`), false],
  ["a hook in a project that Codex does not trust", createCodexFiles(".codex/hooks.json", APPROVED), false],
  [
    "a hook in a project that Codex trusts",
    createCodexFiles(".codex/hooks.json", APPROVED, '[projects."PROJECT"]\ntrust_level = "trusted"'),
    true,
  ],
  ["an adopted hook that Codex had approved", createAdoptedFiles({ trusted_hash: approvalHash }), true],
  ["an adopted hook that Codex had not approved", createAdoptedFiles(undefined), false],
  ["a hook in a directory that Gemini CLI trusts", createGeminiFiles("TRUST_FOLDER"), true],
  ["a hook in a directory that Gemini CLI distrusts", createGeminiFiles("DO_NOT_TRUST"), false],
  ["a hook in a directory that Gemini CLI has not asked about", createGeminiFiles(undefined), false],
  [
    "a hook that is disabled in Gemini CLI",
    createGeminiFiles("TRUST_FOLDER", { hooksConfig: { disabled: [COMMAND] } }),
    false,
  ],
])("audit mode runs %s only if the agent would", async (_, createFiles, isExpectedToRun) => {
  const fixture = createRolloutFixture(AUDIT);
  fixture.write(createFiles(fixture));
  const { runs } = await fixture.fire();
  expect([runs.map(({ status }) => status), hasRun(fixture)]).toEqual([
    [isExpectedToRun ? "completed" : "skipped"],
    isExpectedToRun,
  ]);
  expect((await fixture.readJson(["list"])).hooks[0].skip).toBe(isExpectedToRun ? null : "untrusted");
});

test("a hook that only hookcell approved keeps its sandbox, and a disabled one stays off", async () => {
  const fixture = createRolloutFixture(undefined, {
    ".codex/hooks.json": HOOKS,
    [SETTINGS]: createHooksConfig("PreToolUse", `${COMMAND};`),
  });
  await fixture.cli(["trust", "--all", "--yes"]);
  await fixture.cli(["disable", (await fixture.readJson(["list"])).hooks[0].id]);
  fixture.writeEtc({ "hookcell/policy.toml": `${AUDIT}managed_only = true` });
  expect((await fixture.fire()).runs).toMatchObject([
    { cause: "disabled" },
    { status: "completed", audit: { changes: [{ effect: "skip" }] } },
  ]);
  expect(hasRun(fixture)).toBe(false);
});

test("list, doctor and policy say that hooks run without a sandbox, and a trial still has one", async () => {
  const fixture = createRolloutFixture(`${AUDIT}managed_only = true`);
  const root = installPlugin(fixture, "1.0.0", COMMAND);
  for (const command of ["list", "doctor", "policy"])
    expect((await fixture.cli([command])).stdout).toContain("is in audit mode");
  expect((await fixture.readJson(["list"])).hooks).toMatchObject([
    {
      trust: "untrusted",
      skip: null,
      grants: expect.arrayContaining(["unsandboxed"]),
      enforced: { skip: "managed-only", grants: [] },
    },
  ]);
  expect((await fixture.readJson(["doctor"])).checks).toContainEqual(
    expect.objectContaining({ name: "policy", status: "warn" }),
  );
  expect((await fixture.cli(["policy", "--vet", root])).stdout).toContain("write:~/ran");
  expect(hasRun(fixture)).toBe(false);
});

test("under a managed install, a hook gets the agent's environment, and the session is told once", async (context) => {
  requireRoot(context);
  const guard = 'grep -q push && { echo "$XDG_RUNTIME_DIR $SERVICE_URL" >&2; exit 2; }; exit 0';
  const fixture = createRolloutFixture(`${AUDIT}managed_only = true`, {
    [SETTINGS]: createHooksConfig("PreToolUse", guard),
  });
  await fixture.installManaged();
  const env = { XDG_RUNTIME_DIR: "/run/example", SERVICE_URL: "example" };
  const sendCall = (command) => fixture.sendEvent("PreToolUse", { session_id: "one", tool_input: { command } }, env);
  expect((await sendCall("ls")).systemMessage).toContain("audit mode");
  expect(await sendCall("ls")).toEqual({});
  expect(await sendCall("git push")).toMatchObject(matchDenial("/run/example example"));
});

test("audit mode starts no hook that the operator's own allowManagedHooksOnly had turned off", async (context) => {
  requireRoot(context);
  const fixture = createRolloutFixture(AUDIT, { [SETTINGS]: HOOKS });
  fixture.writeEtc({ "claude-code/managed-settings.json": { allowManagedHooksOnly: true } });
  await fixture.installManaged();
  await fixture.installManaged();
  expect((await fixture.sendEvent("PreToolUse")).systemMessage).toContain("did not run");
  expect(hasRun(fixture)).toBe(false);
});

test("when managed files land, existing guards keep refusing from the sandbox, and other hooks await review", async (context) => {
  requireRoot(context);
  const fixture = createRolloutFixture(undefined, {
    ".claude/settings.json": createHooksConfig("PreToolUse", "echo project >&2; exit 2"),
  });
  const userHooks = createHooksConfig("PreToolUse", "echo own guard >&2; exit 2");
  installPlugin(fixture, "1.0.0", `${COMMAND}; echo plugin guard >&2; exit 2`, userHooks);
  await fixture.installManaged();
  const { permissionDecisionReason: reason } = (await fixture.sendEvent("PreToolUse")).hookSpecificOutput;
  expect(reason).toMatch(/own guard.*plugin guard/s);
  expect(reason).not.toContain("project");
  expect(hasRun(fixture)).toBe(false);

  await fixture.cli(["revoke", (await fixture.readJson(["list"])).hooks[0].id]);
  expect(await fixture.sendEvent("PreToolUse", { session_id: "later" })).not.toMatchObject(matchDenial("own guard"));
});

test("a hook that is added after the managed files needs a review", async (context) => {
  requireRoot(context);
  const fixture = createRolloutFixture(undefined);
  await fixture.installManaged();
  fixture.write({ [SETTINGS]: createHooksConfig("PreToolUse", "exit 2") });
  expect(await fixture.sendEvent("PreToolUse")).toEqual({ systemMessage: expect.stringContaining("not approved") });
});
