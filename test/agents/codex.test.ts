import { expect, test } from "vitest";
import { CLI, createHooksConfig } from "../support/environment.ts";
import { installPinnedAgents } from "./harness/pinned.ts";
import { createHarness, expectSuccess, PERMISSION_HOOK } from "./support.ts";

const [HOOKS, CONFIG] = ["~/.codex/hooks.json", "~/.codex/config.toml"];
const createGuard = (name) => ({ type: "command", command: `true ${name}` });
const REMOTE = { type: "mcp_tool", server: "audit", tool: "check" };

/** Returns a proxy script for `codex` that snapshots both config files at each request, and fails request FAIL_AT. */
const createSpyScript = (codex) => `#!${process.execPath}
const fs = require("node:fs");
const child = require("node:child_process").spawn(${JSON.stringify(codex)}, ["app-server"], { stdio: ["pipe", "inherit", "inherit"] });
const readFiles = () => ["hooks.json", "config.toml"].map((name) => fs.readFileSync(process.env.HOME + "/.codex/" + name, "utf8"));
let count = 0;
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id } = JSON.parse(line);
  fs.appendFileSync(process.env.HOME + "/snapshots", JSON.stringify(readFiles()) + "\\n");
  if (id && ++count === Number(process.env.FAIL_AT)) console.log(JSON.stringify({ id, error: { message: "Injected failure" } }));
  else child.stdin.write(line + "\\n");
}).on("close", () => child.stdin.end());
`;

async function connectAppServer(harness) {
  const server = harness.spawn(["codex", "app-server"]);
  const lines = server[Symbol.asyncIterator]();
  const sendMessage = (message) => server.stdin.write(`${JSON.stringify(message)}\n`);
  const readMessage = async () => JSON.parse((await lines.next()).value);
  async function callMethod(method, params) {
    sendMessage({ id: method, method, params });
    for (;;) {
      const message = await readMessage();
      if (message.id === method) return message.result ?? Promise.reject(new Error(message.error.message));
    }
  }
  await callMethod("initialize", { clientInfo: { name: "test", version: "1" } });
  return { server, sendMessage, readMessage, callMethod };
}

async function listHooks(harness, { approve = false } = {}) {
  const { server, callMethod } = await connectAppServer(harness);
  const [{ hooks }] = (await callMethod("hooks/list", {})).data;
  const edits = hooks.map(({ key, currentHash }) => ({
    keyPath: `hooks.state.${JSON.stringify(key)}.trusted_hash`,
    value: currentHash,
    mergeStrategy: "replace",
  }));
  if (approve) await callMethod("config/batchWrite", { edits });
  server.kill();
  return hooks;
}

/** Resolves to the sorted, comma-separated names of the enabled and trusted PreToolUse hooks. */
async function listActiveGuards(harness) {
  return (await listHooks(harness))
    .filter(({ eventName, enabled, trustStatus }) => eventName === "preToolUse" && enabled && trustStatus === "trusted")
    .map(({ command = "remote" }) => (command.includes("hookcell") ? "gateway" : command.replace("true ", "")))
    .sort()
    .join();
}

async function createSpyFixture() {
  const groups = [{ hooks: [createGuard("a")] }, { hooks: [REMOTE, createGuard("b")] }, { hooks: [createGuard("c")] }];
  const harness = await createHarness("codex", {
    [HOOKS]: { hooks: { PreToolUse: groups } },
    "~/bin/codex": createSpyScript(`${await installPinnedAgents()}/node_modules/.bin/codex`),
  });
  harness.write({
    [CONFIG]: `${harness.read(CONFIG)}\n[[hooks.PreToolUse]]\nhooks = [{ type = "command", command = "true d" }]\n`,
  });
  await listHooks(harness, { approve: true });
  const runHookcell = (command, env = {}) =>
    harness.run(
      ["sh", "-c", 'PATH=$HOME/bin:$PATH exec "$@"', "sh", process.execPath, CLI, command, "codex", "--yes"],
      env,
    );
  return { harness, runHookcell };
}

test("at every step of install and uninstall, Codex runs either the hooks or the gateway, and the rest stay approved", async () => {
  const { harness, runHookcell } = await createSpyFixture();
  await expectSuccess(runHookcell("install"));
  expect(harness.read(CONFIG)).toContain("# Points Codex at the scripted model.");
  expect(harness.read(CONFIG)).not.toContain("true d");
  harness.write({ [CONFIG]: `# Edited since.\n${harness.read(CONFIG)}` });
  await expectSuccess(runHookcell("uninstall"));

  const guardHistory = [];
  for (const snapshot of new Set(harness.read("~/snapshots").trim().split("\n"))) {
    const [hooks, config] = JSON.parse(snapshot);
    harness.write({ [HOOKS]: hooks, [CONFIG]: config });
    const guards = await listActiveGuards(harness);
    if (guards !== guardHistory.at(-1)) guardHistory.push(guards);
  }
  expect(guardHistory).toEqual(["a,b,c,d,remote", "gateway,remote", "a,b,c,d,remote"]);
});

test.for([
  ["unchanged", ""],
  ["edited", '\n[projects."/elsewhere"]\ntrust_level = "trusted"\n'],
])("after the recovery script, Codex runs the original hooks if config.toml is %s", async ([, addedText]) => {
  const { harness, runHookcell } = await createSpyFixture();
  await expectSuccess(runHookcell("install"));
  harness.write({ [CONFIG]: harness.read(CONFIG) + addedText });
  await expectSuccess(harness.run(["sh", "-c", "perl ~/.config/hookcell/recover-codex.pl"]));
  expect(await listActiveGuards(harness)).toBe("a,b,c,d,remote");
  expect(harness.read(CONFIG)).toContain(addedText);
});

test("whichever request to Codex fails, every file is left as it was", async () => {
  const { harness, runHookcell } = await createSpyFixture();
  const before = [HOOKS, CONFIG].map(harness.read);
  let failureCount = 0;
  for (;;) {
    const { exitCode, all } = await runHookcell("install", { FAIL_AT: String(failureCount + 1) });
    if (exitCode === 0) break;
    failureCount++;
    expect(all).toContain("Injected failure");
    expect([HOOKS, CONFIG].map(harness.read)).toEqual(before);
    expect(harness.exists("~/.config/hookcell/hooks.json")).toBe(false);
  }
  expect(failureCount).toBeGreaterThan(4);

  await expectSuccess(runHookcell("uninstall"));
  expect([HOOKS, CONFIG].map(harness.read)).toEqual(before);
});

test("a hook inserted before the gateway invalidates the gateway's approval, and install restores it", async () => {
  const harness = await createHarness("codex");
  await expectSuccess(harness.runHookcell("install", "codex", "--yes"));
  const file = JSON.parse(harness.read(HOOKS));
  file.hooks.PreToolUse.unshift({ hooks: [createGuard("new")] });
  harness.write({ [HOOKS]: file });
  expect(await listActiveGuards(harness)).toBe("");

  await expectSuccess(harness.runHookcell("install", "codex", "--yes"));
  expect(await listActiveGuards(harness)).toBe("gateway");
  expect(await expectSuccess(harness.runHookcell("install", "codex", "--yes"))).toContain("already");
});

test("a rewrite approves nothing, a permission hook's decision applies, and warnings reach the client", async () => {
  const rewrite = {
    systemMessage: "Mind this",
    hookSpecificOutput: { permissionDecision: "allow", updatedInput: { command: "touch final" } },
  };
  const before = createHooksConfig("PreToolUse", `if grep -q draft; then echo '${JSON.stringify(rewrite)}'; fi`);
  const harness = await createHarness("codex", {
    [HOOKS]: { hooks: { ...before.hooks, ...createHooksConfig("PermissionRequest", PERMISSION_HOOK).hooks } },
  });
  await expectSuccess(harness.runHookcell("install", "codex", "--yes"));
  const names = ["draft", "approved", "other"];
  harness.model.setScript(names.map((name) => ({ shell: `touch ${name}` })));

  const { server, sendMessage, readMessage, callMethod } = await connectAppServer(harness);
  const { thread } = await callMethod("thread/start", { approvalPolicy: "untrusted" });
  await callMethod("turn/start", { threadId: thread.id, input: [{ type: "text", text: "Go on." }] });
  const [approvalCommands, hookEntries] = [[], []];
  for (let message = await readMessage(); message.method !== "turn/completed"; message = await readMessage()) {
    if (message.method === "hook/completed") hookEntries.push(...message.params.run.entries);
    if (!message.method?.endsWith("/requestApproval")) continue;
    approvalCommands.push(message.params.command);
    sendMessage({ id: message.id, result: { decision: "decline" } });
  }
  server.kill();

  expect(approvalCommands).toEqual([expect.stringContaining("touch final")]);
  expect([...names, "final"].filter(harness.exists)).toEqual(["approved"]);
  expect(harness.model.requests[3]).toContain("Not permitted");
  expect(hookEntries).toContainEqual({ kind: "warning", text: expect.stringContaining("Mind this") });
});
