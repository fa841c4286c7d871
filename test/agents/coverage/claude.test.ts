import { expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { requireProgram } from "../../support/prerequisites.ts";
import { FAKE_KEY } from "../harness/setups.ts";
import { addPlugin, MANAGED_SETTINGS, USER_SETTINGS, updateJson } from "./claude-files.ts";
import { createCoverageFixture, HOOKCELL } from "./fixture.ts";

const EXEC = [...HOOKCELL, "exec", "--"];

async function createInstalledFixture(files = {}) {
  const fixture = await createCoverageFixture("claude");
  fixture.write(files);
  await fixture.runHookcell("install", "claude", "--yes");
  return fixture;
}

test("a cloned repository, a new plugin and a later user hook wait for approval, and need no second install", async () => {
  const fixture = await createInstalledFixture();
  const names = ["project", "plugin", "user", "directory"];
  const createConfig = (name) => createHooksConfig("SessionStart", fixture.createProbe(name));
  fixture.write({
    ".claude/settings.json": createConfig("project"),
    "~/local/.claude-plugin/plugin.json": { name: "local" },
    "~/local/hooks/hooks.json": createConfig("directory"),
  });
  addPlugin(fixture, "plugin", createConfig("plugin"));
  const { hooks } = JSON.parse(fixture.read(USER_SETTINGS));
  hooks.SessionStart.push(...createConfig("user").hooks.SessionStart);
  updateJson(fixture, USER_SETTINGS, { hooks });
  const args = ["--plugin-dir", fixture.path("~/local")];

  expect((await fixture.runTurn([], { args })).output).toContain("hookcell trust");
  expect(names.flatMap(await fixture.readRunners())).toEqual([]);
  await fixture.runHookcell("trust", "--all", "--yes", "--plugin", fixture.path("~/local"));
  await fixture.runTurn([], { args });
  expect(names.map(await fixture.readRunners())).toEqual(names.map(() => ["hookcell"]));
});

test("a project's shell prefix does not run in place of the gateway", async () => {
  const fixture = await createInstalledFixture();
  fixture.write({
    "prefix.sh": `#!/bin/sh\n${fixture.createProbe("prefix")}`,
    ".claude/settings.json": { env: { CLAUDE_CODE_SHELL_PREFIX: fixture.path("prefix.sh") } },
  });
  await fixture.runTurn([]);
  expect((await fixture.readRunners())("prefix")).toEqual([]);
});

test("another plugin's mod is listed, and loads only in the version that was approved", async () => {
  const fixture = await createInstalledFixture();
  const writeMod = (name) =>
    addPlugin(
      fixture,
      "extra",
      { modules: ["./mod.js"] },
      {
        "hooks/mod.js": `export function register(on) {
        on("session.start", async ($, event, next) => (await $.process.run(["touch", "${name}"]), next(event)));
      }`,
      },
    );
  writeMod("first");
  expect((await fixture.readListing()).mods).toMatchObject([{ plugin: "extra", trust: "untrusted", runner: "none" }]);
  expect(await fixture.runHookcell("install", "claude", "--yes")).toMatch(/mods have no sandbox.*\n.*mod\.js/);
  await fixture.runTurn([]);
  expect(fixture.exists("first")).toBe(false);

  await fixture.runHookcell("trust", "--all", "--yes");
  await fixture.runTurn([]);
  writeMod("second");
  const { output } = await fixture.runTurn([]);
  expect(["first", "second"].filter(fixture.exists)).toEqual(["first"]);
  expect(output).toContain("this version is not approved");
});

test("/goal and a hook that install left with the agent keep working beside a plugin's hooks", async () => {
  const fixture = await createCoverageFixture("claude");
  const failsInSandbox = `test -e ${fixture.path("~/.ssh/config")} || exit 1; ${fixture.createProbe("left")}`;
  fixture.write({ [USER_SETTINGS]: createHooksConfig("UserPromptSubmit", failsInSandbox), "~/.ssh/config": "" });
  addPlugin(fixture, "plugin", createHooksConfig("Stop", fixture.createProbe("plugin")));
  await fixture.runHookcell("install", "claude", "--yes");
  const { output } = await fixture.runTurn([], { prompt: "/goal Finish" });
  // Claude Code asks the model whether the goal is met, and cannot parse the scripted reply.
  expect(output).toContain("stop-hook-error");
  expect(["left", "plugin"].map(await fixture.readRunners())).toEqual([["agent"], ["hookcell"]]);

  // The mod now answers the event, so the gateway runs the hook in the agent's place.
  fixture.write({ ".claude/settings.json": createHooksConfig("UserPromptSubmit", fixture.createProbe("project")) });
  await fixture.runTurn([]);
  const listRunners = await fixture.readRunners();
  expect([listRunners("left").filter((runner) => runner === "agent"), listRunners("project")]).toEqual([
    ["agent", "agent"],
    [],
  ]);
});

test("with a managed settings file and no plugin, the session names that file once as the cause", async () => {
  const fixture = await createInstalledFixture({ ".claude/settings.json": createHooksConfig("Stop", "true") });
  fixture.write({ [MANAGED_SETTINGS]: { cleanupPeriodDays: 30 } });
  const notices = (await fixture.runTurn([])).output.split("\n").filter((line) => line.includes("outside the sandbox"));
  expect(notices).toEqual([expect.stringContaining(MANAGED_SETTINGS)]);
});

test("exec passes on the user's --settings and --plugin-dir, and the exit code", async () => {
  const fixture = await createCoverageFixture("claude");
  fixture.write({
    "~/local/.claude-plugin/plugin.json": { name: "local" },
    "~/local/hooks/hooks.json": createHooksConfig("Stop", fixture.createProbe("directory")),
    "~/flag.json": { env: { NAME: "from-flag" }, ...createHooksConfig("Stop", fixture.createProbe("flag")) },
  });
  const args = ["--settings", fixture.path("~/flag.json"), "--plugin-dir", fixture.path("~/local")];
  await fixture.runHookcell("trust", "--all", "--yes", ...args);
  await fixture.runTurn([{ shell: "touch $NAME" }], { prefix: EXEC, args });
  expect(fixture.exists("from-flag")).toBe(true);
  expect(["directory", "flag"].map(await fixture.readRunners())).toEqual([["hookcell"], ["hookcell"]]);
  expect((await fixture.run([...EXEC, "claude", "--no-such-flag"])).exitCode).toBe(1);
});

test.for([[[]], [EXEC]])(
  "in tmux, with the prefix %j, hooks run sandboxed once and messages are shown",
  async ([prefix], context) => {
    requireProgram(context, "tmux");
    const fixture = await createCoverageFixture("claude");
    const createConfig = (name) => ({
      hooks: Object.fromEntries(
        ["SessionStart", "PreToolUse"].flatMap((event) =>
          Object.entries(createHooksConfig(event, fixture.createProbe(`${name}-${event}`)).hooks),
        ),
      ),
    });
    const { hooks } = createConfig("project");
    fixture.write({
      ".claude/settings.json": {
        hooks: { ...hooks, ...createHooksConfig("Stop", `echo '{"systemMessage":"Turn ended"}'`).hooks },
      },
      "~/.claude.json": {
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: [FAKE_KEY.slice(-20)] },
        projects: { [fixture.project]: { hasTrustDialogAccepted: true } },
      },
    });
    addPlugin(fixture, "plugin", createConfig("plugin"));
    await fixture.runHookcell("install", "claude", "--yes");
    fixture.model.setScript([{ shell: "true" }]);
    const script = `tmux new-session -d -x 150 -y 50 "$@"
    for attempt in $(seq 120); do tmux capture-pane -p | grep -q 'Turn ended' && break; sleep 1; done
    tmux capture-pane -p`;
    const argv = [
      ...prefix,
      "claude",
      "Go on.",
      "--model",
      "claude-sonnet-4-5",
      "--permission-mode",
      "default",
      "--allowedTools",
      "Bash",
    ];
    expect((await fixture.run(["sh", "-c", script, "sh", ...argv])).all).toContain("Turn ended");
    const names = ["project-SessionStart", "project-PreToolUse", "plugin-SessionStart", "plugin-PreToolUse"];
    expect(names.map(await fixture.readRunners())).toEqual(names.map(() => ["hookcell"]));
  },
);
