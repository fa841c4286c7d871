import fs, { existsSync, statSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { parseHookEvent } from "../../../agents/event.ts";
import { openGateway } from "../../../engine/gateway/gateway.ts";
import { getInstallStatus, readInstallStatus } from "../../../engine/gateway/install-status.ts";
import { loadConfig } from "../../../hooks/discovery/config.ts";
import { createJobs, resolveMatches } from "../../../hooks/dispatch/jobs.ts";
import { selectMatches } from "../../../hooks/dispatch/select.ts";
import { HookSession } from "../../../hooks/session/session.ts";
import { AGENTS } from "../../../schemas/dialects.ts";
import { isRecentlyChanged } from "../../../system/stat.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { createApprovedHookFixture, createProjectFixture } from "../../support/hooks.ts";

/** Returns a function that lists the JSON files under `directory` that this process has opened since the call. */
function recordConfigReads(directory) {
  const spy = vi.spyOn(fs, "openSync");
  syncBuiltinESMExports();
  onTestFinished(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
  return () =>
    spy.mock.calls.map(([file]) => String(file)).filter((file) => file.startsWith(directory) && file.endsWith(".json"));
}

test("the gateway parses each config file once and validates each payload once", async () => {
  const fixture = await createApprovedHookFixture("echo Refused >&2; exit 2", { event: "UserPromptSubmit" });
  const gateway = openGateway({ isPersistent: true });
  onTestFinished(() => gateway.close());
  const caller = { agent: "claude", cwd: fixture.project, key: "caller", getEnv: () => fixture.env };
  // Only parsing looks for `cursor_version`, which identifies a payload from Cursor.
  let lookupCount = 0;
  const fields = { hook_event_name: "UserPromptSubmit", session_id: "s", cwd: fixture.project, prompt: "Go." };
  const payload = Object.defineProperty(fields, "cursor_version", { get: () => void lookupCount++ });
  fixture.write({ ".claude/settings.json": fixture.read(".claude/settings.json") });
  // No read is cached while the file's ctime is within one tick of the clock.
  const settingsPath = fixture.path(".claude/settings.json");
  await expect.poll(() => isRecentlyChanged(statSync(settingsPath))).toBe(false);
  const listConfigReads = recordConfigReads(fixture.project);

  expect(await gateway.handleEvent(caller, payload)).toContain("Refused");
  expect(listConfigReads()).toEqual([settingsPath]);

  // The first event also opens the session, so the second is compared with one parse.
  lookupCount = 0;
  parseHookEvent(payload, "claude");
  const lookupsPerParse = lookupCount;
  expect(lookupsPerParse).toBeGreaterThan(0);
  lookupCount = 0;
  await gateway.handleEvent(caller, payload);
  expect(lookupCount).toBe(lookupsPerParse);
});

test("one loaded config gives every agent's install status, without the named files and without another read", () => {
  const fixture = createProjectFixture({
    "~/.claude/settings.json": createHooksConfig("PreToolUse", "echo claude"),
    "~/.codex/hooks.json": createHooksConfig("PreToolUse", "echo codex"),
    ".hookcell/hooks.json": createHooksConfig("PreToolUse", "echo shared"),
    "named.json": createHooksConfig("PreToolUse", "echo named"),
  });
  const location = { cwd: fixture.project, env: fixture.env };
  const expected = AGENTS.map((agent) => readInstallStatus(agent, location));
  const config = loadConfig({ ...location, configs: [fixture.path("named.json")], needApproval: true });
  const listConfigReads = recordConfigReads(fixture.project);

  const statuses = AGENTS.map((agent) => getInstallStatus(agent, config));
  expect(statuses.map(({ nativeHooks, gatewayHooks }) => [nativeHooks.length, gatewayHooks.length])).toEqual([
    [1, 1],
    [1, 1],
    [0, 1],
    [0, 1],
    [0, 1],
  ]);
  const serialize = (list) => JSON.stringify(list.map(({ context: _, ...status }) => status));
  expect(serialize(statuses)).toBe(serialize(expected));
  expect(listConfigReads()).toEqual([]);
});

test("selecting a hook that the policy allows stores nothing, and dispatching it stores an approval", async () => {
  const fixture = createProjectFixture({
    ".hookcell/hooks.json": createHooksConfig("PreToolUse", "sh hooks/guard.sh"),
    "hooks/guard.sh": "exit 0\n",
  });
  const [{ id, digest }] = (await fixture.list()).hooks;
  fixture.write({ "~/.config/hookcell/config.toml": `[[allow]]\ndigest = "${digest}"\n` });
  const session = new HookSession({ cwd: fixture.project, env: fixture.env });
  onTestFinished(() => session.store.close());
  const readStoredState = () => [session.store.getApprovals(id).length, existsSync(join(session.places.state, "code"))];

  const event = parseHookEvent(fixture.payload(), undefined);
  const snapshot = session.getSnapshot();
  const matches = selectMatches(snapshot.declarations, event, snapshot);
  expect(createJobs(resolveMatches(session, snapshot, matches), event, fixture.project)).toMatchObject([
    { hook: { trust: "trusted" } },
  ]);
  expect(readStoredState()).toEqual([0, false]);

  await fixture.fire();
  expect(readStoredState()).toEqual([1, true]);
});
