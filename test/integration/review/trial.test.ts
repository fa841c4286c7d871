import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { createServer } from "node:net";
import { parse as parseToml } from "smol-toml";
import { expect, onTestFinished, test } from "vitest";
import { trackDaemons } from "../../engine/gateway/installed-gateway.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { createProjectFixture } from "../../support/hooks.ts";

const SETTINGS = "~/.claude/settings.json";

function createPluginFixture(command, files, grants = []) {
  return createProjectFixture({
    "~/.config/hookcell/config.toml": 'plugins = ["~/demo"]',
    "~/demo/.claude-plugin/plugin.json": { name: "demo" },
    "~/demo/hooks/hooks.json": createHooksConfig("PreToolUse", { command, grants }),
    ...files,
  });
}

async function runInstall(files, flags = [], env = {}) {
  const fixture = createProjectFixture(files);
  trackDaemons(fixture);
  const { stdout, exitCode, stderr } = await fixture.cli(["install", "claude", "--yes", ...flags], { env });
  expect(exitCode, stderr).toBe(0);
  return { fixture, stdout };
}

test("a trial of unapproved code has no effect, and gets none of the grants that it requests", async () => {
  let connectionCount = 0;
  const server = createServer((socket) => {
    connectionCount++;
    socket.destroy();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const command = `touch made ~/out/made; node -e 'require("net").connect(${server.address().port}, "127.0.0.1").on("error", () => {})'
echo "<$API_TOKEN$(cat ~/notes/private 2>/dev/null)>" >&2; exit 2`;
  const grants = ["network", "env:API_TOKEN", "read:~/notes", "write:~/out", "write:~/absent"];
  const fixture = createProjectFixture({
    ".claude/settings.json": createHooksConfig("PreToolUse", { command, grants }),
    "~/notes/private": "planted-text",
    "~/out/kept": "",
  });
  const { stdout } = await fixture.cli(["trust", "--full"], { env: { API_TOKEN: "planted-token" } });
  expect(stdout).toMatch(/refused a harmless sample without .*<>/s);
  expect(stdout).not.toContain("planted");
  expect(connectionCount).toBe(0);
  expect(
    ["made", "~/out/made", "~/absent", "~/.local/state/hookcell/homes"].map(fixture.path).filter(existsSync),
  ).toEqual([]);
});

test("a credential is suggested only for code that ran, and never for a release script that it mentions", async () => {
  const fixture = createPluginFixture('node "${CLAUDE_PLUGIN_ROOT}/hook.cjs"', {
    "~/demo/hook.cjs": 'require("./chat.cjs"); if (process.argv[2] === "release") require("./release.cjs");',
    "~/demo/chat.cjs": "process.env.CHAT_TOKEN ?? process.env.UNSET_TOKEN;",
    "~/demo/release.cjs": "fetch(address, { headers: { token: process.env.GITHUB_TOKEN } });",
  });
  const env = { GITHUB_TOKEN: "planted", CHAT_TOKEN: "planted" };
  const { stdout } = await fixture.cli(["trust", "demo", "--yes"], { env });
  expect(stdout.match(/(?<=--grant )\S+/g)).toEqual(["env:CHAT_TOKEN"]);
  expect((await fixture.list()).hooks[0].grants).toEqual([]);
});

test("policy --vet grants what was observed, with write access to state and nothing for a key", async () => {
  const fixture = createPluginFixture("cat ~/.demo/count ~/.ssh/id_rsa >&2; echo 2 > ~/.demo/count", {
    "~/.demo/count": "1",
    "~/.ssh/id_rsa": "planted",
  });
  const { stdout } = await fixture.cli(["policy", "--vet", fixture.path("~/demo")]);
  expect(parseToml(stdout).allow.map(({ grants }) => grants)).toEqual([["write:~/.demo"]]);
  expect(stdout).toContain("# demo in Claude Code was seen to need: write:~/.demo\n");
  expect(fixture.read("~/.demo/count")).toBe("1");
});

test("install repeats the trial until a guard has every file, without writing to its real log", async () => {
  const command =
    'cat "$(cat ~/.first/path)" > /tmp/rules && echo run >> ~/.audit/calls.log; grep -qsFf /tmp/rules && exit 2; exit 0';
  const fixture = createProjectFixture({ "~/.second/rules": "forbidden\n", "~/.audit/calls.log": "" });
  fixture.write({
    [SETTINGS]: createHooksConfig("PreToolUse", command),
    "~/.first/path": fixture.path("~/.second/rules"),
  });
  trackDaemons(fixture);
  expect((await fixture.cli(["install", "claude", "--yes"])).stdout).toMatch(/with .*: it passed sample events\n/);
  expect([fixture.read("~/.audit/calls.log"), readdirSync(fixture.path("~/.audit"))]).toEqual(["", ["calls.log"]]);
  expect((await fixture.fire({ tool_input: { command: "forbidden" } })).outcome).toBe("block");
  expect(await fixture.fire()).toMatchObject({ outcome: "proceed", messages: [] });
  expect(fixture.read("~/.audit/calls.log")).toBe("run\nrun\n");
});

test.for([
  ["a key", "grep -qs x ~/.ssh/id_rsa; true", "read:~/.ssh/id_rsa"],
  ["a secret variable", 'test -n "$CHAT_TOKEN"; true', "env:CHAT_TOKEN"],
])("install --yes leaves a hook that uses %s with the agent, unless --grant names it", async ([, command, grant]) => {
  const files = { [SETTINGS]: createHooksConfig("PreToolUse", command), "~/.ssh/id_rsa": "planted" };
  const env = { CHAT_TOKEN: "planted" };
  const refused = await runInstall(files, [], env);
  expect(refused.stdout).toMatch(new RegExp(`not moved.*--grant '?${grant}`));
  expect(refused.fixture.read(SETTINGS)).toContain("; true");

  const { fixture } = await runInstall(files, ["--grant", grant], env);
  expect(fixture.read(SETTINGS)).not.toContain("; true");
  expect((await fixture.list()).hooks[0].grants).toContain(grant);
});
