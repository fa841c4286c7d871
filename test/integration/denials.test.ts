import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { expect, test } from "vitest";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";

const USER_HOOKS = "~/.config/hookcell/hooks.json";
const GUARD = "if grep -qsf ~/.guard/rules.txt; then echo forbidden >&2; exit 2; fi";
const RULES_DENIAL = { operation: "read", target: "~/.guard/rules.txt", grant: "read:~/.guard" };

/** Returns a fixture whose commands see `etcFiles`, if given, in /etc. */
function createCliFixture(files, etcFiles?) {
  const fixture = createTestEnvironment();
  fixture.write({ "~/.guard/rules.txt": "echo", ...files });
  const prefix = etcFiles ? withPrivateEtc(fixture, etcFiles) : [];
  const runCli = (...args) => fixture.cli(args, { prefix });
  const fireEvent = async (...args) => JSON.parse((await runCli("fire", "PreToolUse", "--json", ...args)).stdout);
  return { ...fixture, runCli, fireEvent };
}

test("the log has each run's denials, and trust --observed grants them after the log is gone", async () => {
  const { runCli, fireEvent, path } = createCliFixture({ [USER_HOOKS]: createHooksConfig("PreToolUse", GUARD) });
  await runCli("trust", "--all", "--yes");
  const [{ id }] = (await fireEvent()).runs;
  const entries = (await runCli("log", "--json")).stdout.split("\n").map((line) => JSON.parse(line));
  expect(entries.findLast(({ type }) => type === "run").denials).toEqual([RULES_DENIAL]);
  expect((await runCli("log")).stdout).toContain("denied: read ~/.guard/rules.txt");

  for (const suffix of ["", "-wal", "-shm"]) rmSync(path(`~/.local/state/hookcell/log.db${suffix}`), { force: true });
  expect(await runCli("trust", id, "--observed")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("--yes"),
  });
  expect((await fireEvent()).outcome).toBe("ask");
  expect((await runCli("trust", id, "--observed", "--yes")).stdout).toContain("Granted read:~/.guard");
  expect(await fireEvent()).toMatchObject({ outcome: "block", reason: "forbidden" });
  expect((await runCli("trust", "--all", "--observed")).stdout).toBe("No recorded denial awaits a decision.");
});

test.for([
  [[], "block"],
  [["--no-trial"], "ask"],
])("trust --observed %j settles a denial that only follows a grant: the outcome is %s", async ([flags, outcome]) => {
  const { runCli, fireEvent } = createCliFixture({
    [USER_HOOKS]: createHooksConfig("PreToolUse", `test -f ~/.switch/enabled || exit 0; ${GUARD}`),
    "~/.switch/enabled": "",
  });
  await runCli("trust", "--all", "--yes", "--no-trial");
  expect((await fireEvent()).runs[0].denials).toMatchObject([{ target: "~/.switch/enabled" }]);
  await runCli("trust", "--all", "--observed", "--yes", ...flags);
  expect((await fireEvent()).outcome).toBe(outcome);
});

test("trust --observed settles a denial that depends on the state that another hook stored for the session", async () => {
  const printSessionId = `test -f ~/.guard/rules.txt || exit 0; grep -o '"session_id": *"[^"]*"'`;
  const createGroups = (command) => [{ hooks: [{ type: "command", command }] }];
  const hooks = {
    PreToolUse: createGroups(`${printSessionId} | cmp -s - session && echo > .git/checkpoint; true`),
    UserPromptSubmit: createGroups(`${printSessionId} > session; true`),
  };
  const { runCli, fireEvent } = createCliFixture({ [USER_HOOKS]: JSON.stringify({ hooks }) });
  await runCli("trust", "--all", "--yes", "--no-trial", "--grant", "project-write");
  await runCli("fire", "UserPromptSubmit");
  const [{ id }] = (await fireEvent()).runs;
  expect((await runCli("trust", "--all", "--observed", "--yes")).stdout).toContain(`Granted git-write to ${id}`);
});

test("trust --observed offers no network grant that only its trial needed", async () => {
  const command = "test -f ~/.guard/rules.txt || exit 0; cat ~/.switch/enabled; curl -s http://localhost:$PORT; true";
  await using server = createServer((_request, response) => response.end()).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { runCli, fireEvent } = createCliFixture({
    [USER_HOOKS]: createHooksConfig("PreToolUse", command.replace("$PORT", server.address().port)),
    "~/.switch/enabled": "",
  });
  await runCli("trust", "--all", "--yes", "--no-trial");
  await fireEvent();
  expect((await runCli("trust", "--all", "--observed", "--yes")).stdout).toContain("Granted read:~/.switch to");
  expect((await fireEvent()).runs[0].denials).toMatchObject([{ operation: "connect" }]);
});

test("a declined denial of a credential stays denied and recorded, and no longer asks or warns", async () => {
  const files = {
    [USER_HOOKS]: createHooksConfig("PreToolUse", "cat ~/.ssh/id_test >&2; true"),
    "~/.ssh/id_test": "fake-key",
  };
  const { runCli, fireEvent } = createCliFixture(files);
  await runCli("trust", "--all", "--yes");
  const [{ id }] = (await fireEvent()).runs;
  expect((await runCli("trust", id, "--observed", "--yes")).stdout).toContain("--decline 'read:~/.ssh/id_test'");
  expect((await fireEvent()).outcome).toBe("ask");
  expect((await runCli("trust", id, "--decline", "ssh")).stderr).toContain('"ssh" is not a grant');

  await runCli("trust", id, "--decline", "read:~/.ssh");
  const verdict = await fireEvent();
  expect(verdict).toMatchObject({
    outcome: "proceed",
    messages: [],
    runs: [{ denials: [{ target: "~/.ssh/id_test", grant: null }] }],
  });
  expect(verdict.runs[0].stderr).not.toContain("fake-key");
});

test("trust --observed does not approve an edit that was made after the approval", async () => {
  const { runCli, fireEvent, write } = createCliFixture({
    ".claude/settings.json": createHooksConfig("PreToolUse", "sh .claude/hooks/guard.sh"),
    ".claude/hooks/guard.sh": GUARD,
  });
  await runCli("trust", "--all", "--yes");
  await fireEvent();
  write({ ".claude/hooks/guard.sh": "exit 0" });
  await runCli("trust", "--all", "--observed", "--yes");
  expect(await fireEvent()).toMatchObject({ outcome: "block", runs: [{ trust: "modified" }] });
});

test("the command that fire --plugin prints reviews the plugin with the observed grant", async () => {
  const { runCli, fireEvent } = createCliFixture({ "p/hooks/hooks.json": createHooksConfig("PreToolUse", GUARD) });
  const { reason } = await fireEvent("--plugin", "p");
  await runCli(.../hookcell (trust .*)$/.exec(reason)[1].split(" "), "--yes");
  expect((await fireEvent("--plugin", "p")).outcome).toBe("block");
});

test.for([
  ["", "block"],
  ['forbid_grants = ["read"]', "ask"],
  ["managed_only = true", "ask"],
])("with the policy '%s', a managed guard's outcome after trust --observed is %s", async ([policy, outcome]) => {
  const { runCli, fireEvent } = createCliFixture(
    {},
    { "hookcell/hooks.json": createHooksConfig("PreToolUse", GUARD), "hookcell/policy.toml": policy },
  );
  expect(await fireEvent()).toMatchObject({ outcome: "ask", runs: [{ source: "managed" }] });
  await runCli("trust", "--all", "--observed", "--yes");
  expect((await fireEvent()).outcome).toBe(outcome);
  await runCli("trust", "--all", "--decline", "read:~/.guard");
  expect((await fireEvent()).outcome).toBe("proceed");
});

test("where runs cannot be observed, the session says so once, and a guard asks about a file hidden from it", async () => {
  const fixture = createTestEnvironment();
  fixture.write({ "p/hooks/hooks.json": createHooksConfig("PreToolUse", "true"), ".env": "A=1", "a.txt": "" });
  const prefix = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", "/dev/null", "/usr/bin/perl"];
  const readFile = async (name) => {
    const call = { tool_name: "Read", tool_input: { file_path: fixture.path(name) } };
    const input = { hook_event_name: "PreToolUse", session_id: "s", cwd: fixture.project, ...call };
    return JSON.parse((await fixture.cli(["fire", "--plugin", "p", "--json"], { prefix, input })).stdout);
  };
  expect(await readFile("a.txt")).toMatchObject({
    outcome: "proceed",
    messages: [expect.stringContaining("cannot observe")],
  });
  expect(await readFile("a.txt")).toMatchObject({ outcome: "proceed", messages: [] });
  expect(await readFile(".env")).toMatchObject({
    outcome: "ask",
    runs: [{ denials: [{ target: ".env", grant: "read-target" }] }],
  });
});

test("hookcell test lists the denials of a case", async () => {
  const { runCli } = createCliFixture({
    "p/hooks/hooks.json": createHooksConfig("PreToolUse", GUARD),
    "p/guard.cases.json": {
      cases: [
        {
          name: "refuses",
          event: "PreToolUse",
          command: "echo",
          files: { "~/.guard/rules.txt": "echo" },
          expect: { outcome: "block" },
        },
      ],
    },
  });
  const { stdout, exitCode } = await runCli("test", "p/guard.cases.json", "--plugin", "p");
  expect(stdout).toMatch(/denied: read +~\/.guard\/rules.txt \(needs read:~\/.guard\)/);
  expect(exitCode).toBe(1);
});
