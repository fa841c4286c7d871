import { expect, test } from "vitest";
import { requireProgram, requireRoot } from "../../support/prerequisites.ts";
import { expectSuccess } from "../support.ts";
import { updateJson } from "./claude-files.ts";
import { createCoverageFixture, HOOKCELL } from "./fixture.ts";
import { addExtension, PROJECT_SETTINGS, USER_SETTINGS } from "./gemini-rows.ts";

const EXEC = [...HOOKCELL, "exec", "--"];

async function createFixture() {
  const fixture = await createCoverageFixture("gemini");
  const createHandler = (name) => ({ type: "command", name, command: fixture.createProbe(name) });
  return { ...fixture, createHooks: (...names) => ({ SessionStart: [{ hooks: names.map(createHandler) }] }) };
}

test("under exec, a clone's hook waits for approval, a hook that the user disabled stays off, and uninstall restores the file", async () => {
  const fixture = await createFixture();
  const original = '{\n  // Mine.\n  "hooksConfig": { "disabled": ["off"] }\n}\n';
  fixture.write({ [USER_SETTINGS]: original });
  await fixture.runHookcell("install", "gemini", "--yes");
  updateJson(fixture, PROJECT_SETTINGS, { hooks: fixture.createHooks("clone", "off") });
  expect((await fixture.runTurn([], { prefix: EXEC })).exitCode).toBe(0);
  expect(["clone", "off"].flatMap(await fixture.readRunners())).toEqual([]);

  await fixture.runHookcell("trust", "--all", "--yes");
  await fixture.runTurn([]);
  expect(["clone", "off"].map(await fixture.readRunners())).toEqual([["hookcell"], []]);
  await fixture.runHookcell("uninstall", "gemini", "--yes");
  expect(fixture.read(USER_SETTINGS)).toBe(original);

  await fixture.runHookcell("install", "gemini", "--yes");
  fixture.write({ [USER_SETTINGS]: fixture.read(USER_SETTINGS).replace("Mine", "Edited") });
  await fixture.runHookcell("uninstall", "gemini", "--yes");
  expect(fixture.read(USER_SETTINGS)).toContain("// Edited.");
  expect(fixture.read(USER_SETTINGS)).toMatch(/"disabled": \["off"\s*\]/);
});

test("exec refuses a project whose settings would defeat the gateway, and the gateway's name is never disabled", async () => {
  const fixture = await createFixture();
  await fixture.runHookcell("install", "gemini", "--yes");
  const installed = fixture.read(USER_SETTINGS);
  const [gatewayName] = /hookcell-\w{8}/.exec(installed);
  const cases = [
    [{ hooksConfig: false }, "is not an object"],
    [{ hooksConfig: { enabled: false } }, "hooksConfig.enabled"],
    [{ hooksConfig: { disabled: [gatewayName] } }, "is disabled in Gemini CLI"],
    [{ hooks: fixture.createHooks(gatewayName) }, "Rename it"],
    [{ hooks: fixture.createHooks(`\${UNSET:-${gatewayName}}`) }, "Rename it"],
    [{ hooks: fixture.createHooks("x".repeat(70_000)) }, "the limit is 65536"],
  ];
  for (const [settings, cause] of cases) {
    fixture.write({ [PROJECT_SETTINGS]: settings });
    const { output, exitCode, requests } = await fixture.runTurn([], { prefix: EXEC });
    expect(output).toContain(cause);
    expect([exitCode === 0, requests]).toEqual([false, []]);
  }
  expect(fixture.read(USER_SETTINGS)).toBe(installed);
});

test("a hook that Gemini CLI runs directly is reported once", async () => {
  const fixture = await createFixture();
  await fixture.runHookcell("install", "gemini", "--yes");
  addExtension(fixture, "new", fixture.createHooks("new"));
  const { output } = await fixture.runTurn([{ shell: "true" }]);
  expect((await fixture.readRunners())("new")).toEqual(["agent"]);
  expect(output.match(/^Hook system message:.* Exposed: hook/gm), output).toHaveLength(1);
});

test("a new conversation in the same process does not run an exposed hook a second time", async (context) => {
  requireProgram(context, "tmux");
  const fixture = await createFixture();
  const { security } = JSON.parse(fixture.read(PROJECT_SETTINGS));
  fixture.write({ [USER_SETTINGS]: { security } });
  const hooks = fixture.createHooks("old");
  hooks.SessionStart[0].hooks.push({ type: "command", command: "cat >> starts.log" });
  updateJson(fixture, PROJECT_SETTINGS, { hooks });
  await fixture.runHookcell("install", "gemini", "--yes");
  hooks.SessionStart[0].hooks[0].name = "renamed";
  updateJson(fixture, PROJECT_SETTINGS, { hooks });
  const script = `wait_until() { for attempt in $(seq 120); do eval "$1" && return; sleep 1; done; }
    tmux new-session -d -x 200 -y 50 gemini -m gemini-2.5-flash
    wait_until 'grep -q renamed ~/.gemini/settings.json && tmux capture-pane -p | grep -q "Type your message"'
    tmux send-keys -l /clear; sleep 2; tmux send-keys Enter
    wait_until 'grep -q clear starts.log'
    wait_until '[ $(${HOOKCELL.join(" ")} log --json | grep -c "starts.log.*exitCode") = 2 ]'
    tmux capture-pane -p`;
  const { all: screen } = await fixture.run(["sh", "-c", script], { TERM: "xterm" });
  expect(fixture.read("starts.log"), screen).toContain("clear");
  expect((await fixture.readRunners())("old")).toEqual(["agent", "agent"]);
});

test.for(["user", "managed"])(
  "in an untrusted directory, a %s gateway is reported as not called",
  async (level, context) => {
    if (level === "managed") requireRoot(context);
    const fixture = await createFixture();
    const { security } = JSON.parse(fixture.read(PROJECT_SETTINGS));
    fixture.write({ [USER_SETTINGS]: { security, hooks: fixture.createHooks("user") } });
    updateJson(fixture, PROJECT_SETTINGS, { hooks: fixture.createHooks("project") });
    if (level === "user") await fixture.runHookcell("install", "gemini", "--yes");
    else await expectSuccess(fixture.runAsRoot([...HOOKCELL, "install", "gemini", "--managed", "--yes"]));
    addExtension(fixture, "new", fixture.createHooks("extension"));
    const runUntrusted = (...args) => fixture.run([...HOOKCELL, ...args], { GEMINI_CLI_TRUST_WORKSPACE: "" });
    expect((await runUntrusted("doctor")).all).toMatch(/does not trust\s+\S+\s+yet/);

    fixture.write({ "~/.gemini/trustedFolders.json": { [fixture.project]: "DO_NOT_TRUST" } });
    const doctor = await runUntrusted("doctor");
    expect([doctor.exitCode, doctor.all]).toEqual([1, expect.stringMatching(/never\s+calls\s+the\s+gateway/)]);
    const { hooks } = JSON.parse((await runUntrusted("list", "--json", "--host", "gemini")).stdout);
    expect(hooks.map(({ runner }) => runner)).toEqual(["none", "none", "agent"]);
  },
);
