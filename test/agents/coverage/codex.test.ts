import { rmSync } from "node:fs";
import { createInterface } from "node:readline";
import { stringify } from "smol-toml";
import { expect, test } from "vitest";
import { DIALECTS } from "../../../schemas/dialects.ts";
import { requireProgram } from "../../support/prerequisites.ts";
import { createRpcClient } from "../../support/rpc.ts";
import { addPlugin, appendConfig, CONFIG, createPluginFiles, listCodexHooks, trustInCodex } from "./codex-files.ts";
import { createCoverageFixture, HOOKCELL, STOP_DAEMON_AFTER } from "./fixture.ts";

const [USER_HOOKS, PROJECT_HOOKS] = ["~/.codex/hooks.json", ".codex/hooks.json"];
const REMOTE = { type: "mcp_tool", server: "audit", tool: "check" };

async function createFixture() {
  const fixture = await createCoverageFixture("codex");
  const createGroup = (name) => ({ hooks: [{ type: "command", command: fixture.createProbe(name) }] });
  return {
    ...fixture,
    createGroup,
    createHooks: (...names) => ({ SessionStart: names.map(createGroup) }),
    install: () => fixture.runHookcell("install", "codex", "--yes"),
    trustAll: () => fixture.runHookcell("trust", "--all", "--yes"),
    async listRunners(...names) {
      const listRunners = await fixture.readRunners();
      return names.map((name) => listRunners(name).join());
    },
    /** Resolves to the distinct states, in Codex's own list, of the hooks other than the gateway. */
    async listStates() {
      const hooks = (await listCodexHooks(fixture)).filter(({ command }) => !command?.includes("hookcell-gateway"));
      return [
        ...new Set(hooks.map(({ enabled, trustStatus }) => `${enabled ? "enabled" : "disabled"} ${trustStatus}`)),
      ];
    },
  };
}

test("a clone, a new plugin, an update and a later user hook wait for approval, and need no second install", async () => {
  const fixture = await createFixture();
  const original = fixture.read(CONFIG);
  await fixture.install();
  const installed = fixture.read(CONFIG);
  fixture.write({ [PROJECT_HOOKS]: { hooks: fixture.createHooks("clone") } });
  await fixture.runTurn([]);
  expect(await fixture.listRunners("clone")).toEqual([""]);
  expect(await fixture.listStates()).toEqual(["disabled trusted"]);
  expect(fixture.read(CONFIG)).not.toBe(installed);
  await fixture.runHookcell("uninstall", "codex", "--yes");
  expect([fixture.read(CONFIG), fixture.exists(USER_HOOKS)]).toEqual([original, false]);

  await fixture.install();
  addPlugin(fixture, "plugin", createPluginFiles("plugin", fixture.createHooks("old")));
  await fixture.trustAll();
  addPlugin(fixture, "plugin", createPluginFiles("plugin", fixture.createHooks("new", "old")), "2.0.0");
  const userFile = JSON.parse(fixture.read(USER_HOOKS));
  // This shifts the gateway's entry, which loses its approval in Codex.
  userFile.hooks.SessionStart.unshift(fixture.createGroup("user"));
  fixture.write({ [USER_HOOKS]: userFile });
  await fixture.trustAll();
  await fixture.runTurn([]);
  expect(await fixture.listRunners("clone", "old", "new", "user")).toEqual(Array(4).fill("hookcell"));
  expect(await fixture.listStates()).toEqual(["disabled trusted"]);
  expect(await fixture.install()).toContain("already");
});

test("uninstall restores each state after Codex's config has changed, and mcp_tool hooks stay with Codex", async () => {
  const fixture = await createFixture();
  const writeGroups = (...groups) => fixture.write({ [PROJECT_HOOKS]: { hooks: { PreToolUse: groups } } });
  writeGroups({ hooks: [REMOTE] }, fixture.createGroup("approved"));
  await trustInCodex(fixture);
  writeGroups({ hooks: [REMOTE] }, fixture.createGroup("approved"), fixture.createGroup("unapproved"));
  const before = await listCodexHooks(fixture);
  await fixture.install();
  expect(await fixture.listStates()).toEqual(["enabled trusted", "disabled trusted"]);
  expect((await fixture.readListing()).hooks.map(({ runner }) => runner)).toEqual(["agent", "hookcell", "hookcell"]);

  writeGroups({ hooks: [REMOTE] }, fixture.createGroup("approved"), { hooks: [{ ...REMOTE, tool: "other" }] });
  await fixture.runTurn([]);
  expect(await fixture.listStates()).toEqual(["enabled trusted", "disabled trusted", "enabled untrusted"]);

  writeGroups({ hooks: [REMOTE] }, fixture.createGroup("approved"), fixture.createGroup("unapproved"));
  appendConfig(fixture, "# Edited since.");
  await fixture.runHookcell("uninstall", "codex", "--yes");
  expect(await listCodexHooks(fixture)).toEqual(before);
  expect(fixture.read(CONFIG)).toContain("# Edited since.");
});

test("with the bypass flag, a new hook runs only in Codex for one session, and never under exec", async () => {
  const fixture = await createFixture();
  const args = ["--dangerously-bypass-hook-trust"];
  fixture.write({ [PROJECT_HOOKS]: { hooks: fixture.createHooks("approved") } });
  await fixture.runHookcell("trust", "--all", "--yes");
  rmSync(fixture.path(PROJECT_HOOKS));
  await fixture.install();
  fixture.write({ [PROJECT_HOOKS]: { hooks: fixture.createHooks("approved") } });
  await fixture.runTurn([], { args });
  expect(await fixture.listRunners("approved")).toEqual(["agent"]);

  fixture.write({ [PROJECT_HOOKS]: { hooks: fixture.createHooks("approved", "new") } });
  await fixture.runTurn([], { args, prefix: [...HOOKCELL, "exec", "--"] });
  expect(await fixture.listRunners("approved", "new")).toEqual(["agent,hookcell", ""]);
});

test("disable takes an enabled hook back from Codex, and a managed install names the mcp_tool hook that it would stop", async () => {
  const fixture = await createFixture();
  addPlugin(
    fixture,
    "plugin",
    createPluginFiles("plugin", { ...fixture.createHooks("plugin"), Stop: [{ hooks: [REMOTE] }] }),
  );
  await fixture.install();
  await trustInCodex(fixture);
  const [command, remote] = (await fixture.readListing()).hooks;
  expect(await fixture.runHookcell("disable", command.id)).toBe(`Disabled ${command.id}.`);
  await fixture.runTurn([]);
  expect(await fixture.listRunners("plugin")).toEqual([""]);

  const { all } = await fixture.run([...HOOKCELL, "install", "codex", "--managed", "--root", "stage"]);
  expect(all.slice(all.indexOf("would stop running"))).toContain(remote.id);
});

test("a hook that is enabled in Codex during a session runs once, a guard keeps running, and each is reported once", async () => {
  const fixture = await createFixture();
  fixture.write({
    [PROJECT_HOOKS]: {
      hooks: { Stop: [fixture.createGroup("stop")], UserPromptSubmit: [fixture.createGroup("guard")] },
    },
  });
  await fixture.install();
  const server = fixture.spawn([...STOP_DAEMON_AFTER, "codex", "app-server"]);
  const client = createRpcClient((text) => server.stdin.write(text), {});
  createInterface({ input: server.stdout }).on("line", client.receive);
  await client.initialize();
  const threadId = await client.startThread();
  await client.runTurn(threadId);

  const edits = ["stop", "user_prompt_submit"].map((event) => ({
    keyPath: `hooks.state.${JSON.stringify(`${fixture.path(PROJECT_HOOKS)}:${event}:0:0`)}.enabled`,
    value: true,
    mergeStrategy: "replace",
  }));
  await client.request("config/batchWrite", { edits, reloadUserConfig: true });
  await client.runTurn(threadId);
  await client.runTurn(threadId);
  server.stdin.end();
  const { stdout } = await server;
  expect(await fixture.listRunners("stop", "guard")).toEqual([
    "agent,agent,hookcell",
    "agent,agent,hookcell,hookcell,hookcell",
  ]);
  expect(stdout.match(/leaves that to Codex|can run twice/g)).toEqual(["leaves that to Codex", "can run twice"]);
});

test("list says that Codex runs a hook exactly if Codex trusts its current fields", async () => {
  const fixture = await createFixture();
  const variants = [
    {},
    { timeout: 7, statusMessage: "Prüfung", includeWorkspaceRoots: true, additionalContextLimit: 0 },
    { async: true, includeWorkspaceRoots: false, additionalContextLimit: 2500, timeout: 0 },
    { onFailure: "continue" },
  ];
  const writeHooks = (statusMessage) => {
    const handlers = variants.map((fields, index) => ({ type: "command", command: `true ${index}`, ...fields }));
    handlers[0].statusMessage = statusMessage;
    const groups = [{ hooks: handlers }, { matcher: "a|b", hooks: handlers.slice(1) }];
    const hooks = Object.fromEntries(DIALECTS.codex.events.map((event) => [event, groups]));
    fixture.write({ [PROJECT_HOOKS]: { hooks } });
  };
  const listSkippedHooks = async () =>
    (await fixture.readListing()).hooks.flatMap(({ runner, event, command }) =>
      runner === "agent" ? [] : `${event} ${command}`,
    );
  writeHooks(undefined);
  await trustInCodex(fixture);
  expect(await listSkippedHooks()).toEqual([]);
  writeHooks("Edited");
  expect((await listSkippedHooks()).sort()).toEqual(DIALECTS.codex.events.map((event) => `${event} true 0`).sort());
});

test("a profile's hooks run only with that profile, and notify is listed as Codex's", async () => {
  const fixture = await createFixture();
  const notify = ["sh", "-c", fixture.createProbe("notify")];
  fixture.write({
    "~/.codex/work.config.toml": stringify({ hooks: fixture.createHooks("profile") }),
    [CONFIG]: `${stringify({ notify })}\n${fixture.read(CONFIG)}`,
  });
  await fixture.install();
  await fixture.runTurn([]);
  expect(await fixture.listRunners("profile", "notify")).toEqual(["", "agent"]);
  await fixture.runTurn([], { args: ["-p", "work", "--dangerously-bypass-hook-trust"] });
  expect(await fixture.listRunners("profile")).toEqual(["hookcell"]);

  fixture.write({ ".codex/config.toml": "features.hooks = false" });
  await fixture.runTurn([]);
  expect(await fixture.listRunners("notify")).toEqual(["agent,agent,agent"]);
  expect((await fixture.readListing()).hooks).toContainEqual(
    expect.objectContaining({ command: expect.stringContaining("notify"), runner: "agent" }),
  );
});

test("in a worktree, the main checkout's hooks run in place of the worktree's", async () => {
  const fixture = await createFixture();
  fixture.write({
    ".git/HEAD": "ref: refs/heads/main\n",
    ".git/worktrees/linked/gitdir": `${fixture.path("~/linked/.git")}\n`,
    ".git/worktrees/linked/commondir": "../..\n",
    ".git/worktrees/linked/HEAD": "ref: refs/heads/linked\n",
    "~/linked/.git": `gitdir: ${fixture.path(".git/worktrees/linked")}\n`,
    "~/linked/.codex/hooks.json": { hooks: fixture.createHooks("both", "linked") },
    [PROJECT_HOOKS]: { hooks: fixture.createHooks("main", "both") },
  });
  const prefix = ["env", "-C", fixture.path("~/linked")];
  const readLog = async () => (await fixture.run([...prefix, ...HOOKCELL, "log", "--json"])).stdout;
  await fixture.runTurn([], { prefix, args: ["--dangerously-bypass-hook-trust"] });
  expect(await fixture.listRunners("main", "both", "linked")).toEqual(["agent", "agent", ""]);

  await fixture.run([...prefix, ...HOOKCELL, "install", "codex", "--yes"]);
  await fixture.runTurn([], { prefix, args: ["--dangerously-bypass-hook-trust"] });
  const runs = (await readLog()).split("\n").filter((line) => JSON.parse(line).exitCode === 0);
  expect(runs.map((line) => /probe:(\w+)/.exec(line)[1]).sort()).toEqual(["both", "main"]);
  expect(fixture.read("~/../unsandboxed.log").trim().split("\n")).toHaveLength(2);
});

test("in tmux, Codex offers no review, hooks run sandboxed once, and an exposed hook is reported once", async (context) => {
  requireProgram(context, "tmux");
  const fixture = await createFixture();
  fixture.write({ [PROJECT_HOOKS]: { hooks: fixture.createHooks("exposed") } });
  await fixture.install();
  await trustInCodex(fixture);
  const exposedConfig = fixture.read(CONFIG);
  const stop = { type: "command", command: `echo '{"systemMessage":"Turn ended"}'` };
  addPlugin(
    fixture,
    "plugin",
    createPluginFiles("plugin", { ...fixture.createHooks("plugin"), Stop: [{ hooks: [stop] }] }),
  );
  await fixture.trustAll();
  // Enables the project's hook again, as the user can in Codex's hook browser.
  const adopted = fixture.read(CONFIG);
  fixture.write({ [CONFIG]: adopted.replace(/(app\/\.codex\/hooks\.json[^[]*enabled = )false/, "$1true") });
  expect([adopted, exposedConfig]).not.toContain(fixture.read(CONFIG));

  const script = `tmux new-session -d -x 300 -y 60 codex 'Go on.'
    for attempt in $(seq 60); do
      tmux capture-pane -p | grep -q 'Use existing model' && tmux send-keys Down Enter
      tmux capture-pane -p | grep -q 'Turn ended' && break
      sleep 2
    done
    tmux capture-pane -p`;
  const { all: screen } = await fixture.run(["sh", "-c", script], { TERM: "xterm" });
  expect(screen).toContain("Turn ended");
  expect(screen.match(/outside the sandbox/g), screen).toHaveLength(1);
  expect(await fixture.listRunners("exposed", "plugin")).toEqual(["agent", "hookcell"]);
  expect(await fixture.listStates()).toEqual(["disabled trusted"]);
});
