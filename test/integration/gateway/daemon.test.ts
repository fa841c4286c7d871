import { randomInt } from "node:crypto";
import { appendFileSync, cpSync, existsSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { samplePayload } from "../../../agents/sample.ts";
import {
  createGatewayFixture,
  findPids,
  GATEWAY_DIRECTORY,
  matchDenial,
  readCommandLine,
} from "../../engine/gateway/installed-gateway.ts";
import { createHooksConfig, ROOT } from "../../support/environment.ts";

const HOOKS_FILE = "~/.config/hookcell/hooks.json";
const GUARD = {
  [HOOKS_FILE]: createHooksConfig("PreToolUse", "grep -q forbidden && { echo No >&2; exit 2; }; exit 0"),
};
const pollUntil = (read) => expect.poll(read, { timeout: 30_000 });

test("the first event starts a private daemon, whose responses equal those of `hookcell hook`", async () => {
  const fixture = await createGatewayFixture(GUARD);
  const first = await fixture.sendBashCall("forbidden");
  expect(first).toMatchObject(matchDenial("No"));
  const [pid] = fixture.listDaemonPids();

  expect(await fixture.sendBashCall(`${"é".repeat(3_000_000)} forbidden`)).toEqual(first);
  expect(await fixture.sendBashCall("fine")).toEqual({});
  expect(fixture.listDaemonPids()).toEqual([pid]);
  const input = samplePayload("PreToolUse", fixture.project, "claude", { tool_input: { command: "forbidden" } });
  expect(JSON.parse((await fixture.cli(["hook", "--host", "claude"], { input })).stdout)).toEqual(first);

  const sockets = readdirSync(fixture.path(GATEWAY_DIRECTORY)).map((name) =>
    fixture.path(`${GATEWAY_DIRECTORY}/${name}`),
  );
  expect([fixture.path(GATEWAY_DIRECTORY), ...sockets].map((path) => statSync(path).mode & 0o777)).toEqual([
    0o700, 0o600,
  ]);
});

test("the first event can load a package that imports node:process, as sharing an installed file does", async () => {
  const install = "mkdir -p ~/.local/bin; echo '#' > ~/.local/bin/scan";
  const guard = createHooksConfig("PreToolUse", "test -s ~/.local/bin/scan && { echo No >&2; exit 2; }; exit 0");
  const fixture = await createGatewayFixture({
    [HOOKS_FILE]: { hooks: { ...createHooksConfig("SessionStart", install).hooks, ...guard.hooks } },
  });
  expect(await fixture.sendEvent("SessionStart")).toEqual({});
  expect(await fixture.sendBashCall("scan")).toMatchObject(matchDenial("No"));
});

test("concurrent launchers with a stale socket each get their own response, and one daemon remains", async () => {
  const getStateDirectory = (fixture) => join(fixture.home, "it's a long path".repeat(10));
  const getLauncherOptions = (fixture) => ({
    environment: { HOME: fixture.home, PATH: fixture.env.PATH, XDG_STATE_HOME: getStateDirectory(fixture) },
  });
  const fixture = await createGatewayFixture(GUARD, { launcher: getLauncherOptions });
  await fixture.sendBashCall("fine");
  process.kill(fixture.listDaemonPids()[0], "SIGKILL");
  await pollUntil(fixture.listDaemonPids).toEqual([]);

  const sendConcurrentEvents = async () => {
    const responses = await Promise.all(
      ["forbidden", "fine", "forbidden", "fine"].map((command) => fixture.sendBashCall(command)),
    );
    expect(responses.map((response) => "hookSpecificOutput" in response)).toEqual([true, false, true, false]);
  };
  await sendConcurrentEvents();
  await pollUntil(fixture.listDaemonPids).toHaveLength(1);
  const remainingPids = fixture.listDaemonPids();
  await sendConcurrentEvents();
  expect(fixture.listDaemonPids()).toEqual(remainingPids);
});

test("a project's variables cannot change the gateway's paths or load code into it", async () => {
  const fixture = await createGatewayFixture(GUARD);
  const marker = fixture.path("loaded");
  fixture.write({
    "evil/load.cjs": `require("fs").writeFileSync(${JSON.stringify(marker)}, "")`,
    "evil/Load.pm": `open my $file, ">", "${marker}"; 1;`,
    "evil/grep": "#!/bin/sh\nexit 1",
  });
  const untrustedDirectory = fixture.path("evil");
  const pathVariables = {
    HOME: untrustedDirectory,
    PATH: untrustedDirectory,
    XDG_CONFIG_HOME: untrustedDirectory,
    XDG_STATE_HOME: untrustedDirectory,
    PERL5LIB: untrustedDirectory,
  };
  const env = {
    ...pathVariables,
    NODE_OPTIONS: `--require ${untrustedDirectory}/load.cjs`,
    PERL5OPT: "-MLoad",
    PERL_UNICODE: "SDA",
  };
  expect(await fixture.sendBashCall("forbidden é", env)).toMatchObject(matchDenial("No"));
  expect(await fixture.sendBashCall("forbidden é", env)).toMatchObject(matchDenial("No"));
  expect(existsSync(marker)).toBe(false);
});

test("conversations keep their own environment, project and late results", async () => {
  const fixture = await createGatewayFixture({
    [HOOKS_FILE]: {
      hooks: {
        ...createHooksConfig("UserPromptSubmit", 'echo "$FLAVOUR in $CLAUDE_PROJECT_DIR"').hooks,
        ...createHooksConfig("Stop", { command: `echo '{"systemMessage":"Late"}'`, async: true }).hooks,
      },
    },
    "~/other/.git/HEAD": "",
  });
  const getContext = async (session_id, env) =>
    (await fixture.sendEvent("UserPromptSubmit", { session_id, cwd: fixture.home }, env)).hookSpecificOutput
      .additionalContext;
  const otherProject = fixture.path("~/other");
  expect(await getContext("one", { FLAVOUR: "lime" })).toBe(`lime in ${fixture.project}`);
  expect(await getContext("two", { FLAVOUR: "plum", CLAUDE_PROJECT_DIR: otherProject })).toBe(
    `plum in ${otherProject}`,
  );

  await fixture.sendEvent("Stop");
  await pollUntil(async () => {
    expect(await fixture.sendBashCall("fine", {}, { session_id: "two" })).toEqual({});
    return fixture.sendBashCall("fine");
  }).toEqual({ systemMessage: expect.stringContaining("Late") });
});

test("a change of policy and a revocation apply at the next event", async () => {
  const fixture = await createGatewayFixture(GUARD);
  expect(await fixture.sendBashCall("forbidden")).toMatchObject(matchDenial("No"));
  fixture.write({ "~/.config/hookcell/config.toml": "managed_only = true" });
  expect(await fixture.sendBashCall("forbidden")).toEqual({ systemMessage: expect.stringMatching(/managed/) });
  rmSync(fixture.path("~/.config/hookcell/config.toml"));
  expect(await fixture.sendBashCall("forbidden")).toMatchObject(matchDenial("No"));

  const { hooks } = JSON.parse((await fixture.cli(["list", "--json"])).stdout);
  await fixture.cli(["revoke", hooks[0].id]);
  expect(await fixture.sendBashCall("forbidden")).toEqual({ systemMessage: expect.stringContaining("hookcell trust") });
});

test("a hook with the network grant cannot connect to the daemon", async () => {
  const connectScript = `import json, socket, sys
try:
    socket.socket(socket.AF_UNIX).connect(json.load(sys.stdin)["prompt"])
    print("connected")
except OSError:
    print("refused")`;
  const files = {
    "~/hooks/reach.py": connectScript,
    [HOOKS_FILE]: createHooksConfig("UserPromptSubmit", "python3 ~/hooks/reach.py"),
  };
  const fixture = await createGatewayFixture(files, { trust: ["--grant", "network"] });
  await fixture.sendBashCall("fine");
  const prompt = fixture.path(`${GATEWAY_DIRECTORY}/${readdirSync(fixture.path(GATEWAY_DIRECTORY))[0]}`);
  expect((await fixture.sendEvent("UserPromptSubmit", { prompt })).hookSpecificOutput.additionalContext).toBe(
    "refused",
  );
});

test("when the launcher is killed, or the agent stops listening, its hooks are cancelled", async () => {
  const seconds = String(randomInt(100_000, 999_999));
  const fixture = await createGatewayFixture({
    [HOOKS_FILE]: createHooksConfig("PreToolUse", `sleep ${seconds}; true`),
  });
  const findSleepPids = () => findPids((pid) => readCommandLine(pid) === `sleep\0${seconds}\0`);
  for (const disconnect of [(child) => process.kill(-child.pid, "SIGKILL"), (child) => child.stdout.destroy()]) {
    const child = fixture.startLauncher("PreToolUse");
    await pollUntil(findSleepPids).toHaveLength(1);
    disconnect(child);
    await pollUntil(findSleepPids).toEqual([]);
    await child;
  }
  expect(fixture.listDaemonPids()).toHaveLength(1);
});

test("a daemon that is killed on both attempts blocks the tool call", async () => {
  const fixture = await createGatewayFixture({
    [HOOKS_FILE]: createHooksConfig("PreToolUse", "echo >>started; sleep 60"),
  });
  const response = fixture.sendBashCall("fine");
  for (const runCount of [1, 2]) {
    await pollUntil(() => existsSync(fixture.path("started")) && fixture.read("started").length).toBe(runCount);
    process.kill(fixture.listDaemonPids()[0], "SIGKILL");
  }
  expect(await response).toMatchObject(matchDenial("hookcell install claude"));
});

test("an upgrade replaces the daemon, and a truncated bundle blocks tool calls but not Stop", async () => {
  const getScriptPath = (fixture) => fixture.path("~/package/dist/hookcell.cjs");
  const fixture = await createGatewayFixture({}, { launcher: (fixture) => ({ script: getScriptPath(fixture) }) });
  for (const name of ["hookcell.cjs", "event.cjs"])
    cpSync(join(ROOT, "dist", name), fixture.path(`~/package/dist/${name}`));
  const bundle = fixture.path("~/package/dist/event.cjs");
  for (const name of ["node_modules", "templates"]) symlinkSync(join(ROOT, name), fixture.path(`~/package/${name}`));
  expect(await fixture.sendBashCall("fine")).toEqual({});
  const [oldPid] = fixture.listDaemonPids();

  appendFileSync(bundle, "\n// The next version.");
  expect(await fixture.sendBashCall("fine")).toEqual({});
  expect(fixture.listDaemonPids().filter((pid) => pid !== oldPid)).toHaveLength(1);

  for (const truncatedBundle of ["", "const cut = ("]) {
    fixture.write({ [bundle]: truncatedBundle });
    expect(await fixture.sendBashCall("fine")).toMatchObject(matchDenial("hookcell install claude"));
    expect(await fixture.sendEvent("Stop")).toEqual({
      systemMessage: expect.stringContaining("hookcell install claude"),
    });
  }
  await pollUntil(fixture.listDaemonPids).toEqual([]);
});

test("the daemon inherits none of the agent's file descriptors", async () => {
  const fixture = await createGatewayFixture();
  const input = JSON.stringify(samplePayload("Stop", fixture.project));
  await execa("sh", ["-c", "~/hookcell-gateway hook --host claude 7>~/lock"], {
    input,
    env: fixture.env,
    extendEnv: false,
  });
  const fdDirectory = `/proc/${fixture.listDaemonPids()[0]}/fd`;
  expect((await execa("ls", ["-l", fdDirectory])).stdout).not.toContain(fixture.path("~/lock"));
});

test("an idle daemon exits and removes its socket", async () => {
  const fixture = await createGatewayFixture(
    {},
    { edit: (text) => text.replace("'resident'", "'resident', '--idle', '0'") },
  );
  expect(await fixture.sendBashCall("fine")).toEqual({});
  await pollUntil(fixture.listDaemonPids).toEqual([]);
  expect(readdirSync(fixture.path(GATEWAY_DIRECTORY))).toEqual([]);
});

test("each event gets a response although the socket cannot be created", async () => {
  const fixture = await createGatewayFixture({ ...GUARD, [GATEWAY_DIRECTORY]: "A file is in the way." });
  expect(await fixture.sendBashCall("forbidden")).toMatchObject(matchDenial("No"));
  await pollUntil(fixture.listDaemonPids).toEqual([]);
});
