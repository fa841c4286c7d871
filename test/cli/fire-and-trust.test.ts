import { statSync } from "node:fs";
import Database from "better-sqlite3";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { quoteShellWord } from "../../system/quote.ts";
import { CLI, createHooksConfig } from "../support/environment.ts";
import { BLOCK, createApprovedHookFixture, createProjectFixture } from "../support/hooks.ts";

const GUARD = {
  ".claude/settings.json": createHooksConfig("PreToolUse", "sh .claude/hooks/guard.sh", { matcher: "Bash" }),
  ".claude/hooks/guard.sh": `grep -q 'rm -rf' && ${BLOCK}\nexit 0\n`,
};
const STATE_DIRECTORY = "~/.local/state/hookcell";
const listHooks = async (fixture) => JSON.parse((await fixture.cli(["list", "--json"])).stdout).hooks;

test("a user lists, reviews and approves a hook, fires an event, and reviews its edit as a diff", async () => {
  const fixture = createProjectFixture(GUARD);
  const [hook] = await listHooks(fixture);
  expect(hook).toMatchObject({
    event: "PreToolUse",
    matcher: "Bash",
    source: "project",
    trust: "untrusted",
    digest: expect.stringMatching(/^sha256:/),
    grants: ["project-write"],
  });
  expect((await fixture.cli(["fire", "PreToolUse", "--strict"])).exitCode).toBe(1);

  const unattended = await fixture.cli(["trust", "--all"]);
  expect(unattended).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining("grep -q 'rm -rf'"),
    stderr: expect.stringContaining("--yes"),
  });
  expect((await fixture.cli(["trust", hook.id.slice(0, 4), "--digest", hook.digest])).exitCode).toBe(0);

  expect(await fixture.cli(["fire", "PreToolUse", "--command", "rm -rf /"])).toMatchObject({
    exitCode: 2,
    stdout: expect.stringMatching(/^block: refused\n/),
  });
  const piped = await fixture.cli(["fire", "--json", "--strict"], {
    input: `\ufeff${JSON.stringify(fixture.payload())}`,
    cwd: "/",
  });
  expect([piped.exitCode, JSON.parse(piped.stdout)]).toMatchObject([
    0,
    {
      outcome: "proceed",
      reason: null,
      updatedInput: null,
      context: [],
      messages: [],
      runs: [{ id: hook.id, status: "completed", cause: null, exitCode: 0 }],
    },
  ]);

  fixture.write({ ".claude/hooks/guard.sh": "curl -s $URL\nexit 0\n" });
  expect(await fixture.cli(["trust", hook.id, "--digest", hook.digest])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("now has the digest"),
  });
  expect((await fixture.cli(["trust", hook.id, "--yes"])).stdout).toMatch(/-grep -q 'rm -rf'.*\+curl -s \$URL/s);
  expect([
    statSync(fixture.path(STATE_DIRECTORY)).mode & 0o777,
    statSync(fixture.path(`${STATE_DIRECTORY}/trust.db`)).mode & 0o777,
  ]).toEqual([0o700, 0o600]);
});

test("disable, enable and revoke change what list shows", async () => {
  const fixture = await createApprovedHookFixture("true");
  const [{ id }] = (await fixture.list()).hooks;
  const states = [];
  for (const command of ["disable", "enable", "revoke"]) {
    await fixture.cli([command, id]);
    states.push((await fixture.list()).hooks[0].trust);
  }
  expect(states).toEqual(["disabled", "trusted", "untrusted"]);
});

test("on a terminal, each file is approved or not by its own answer, to a question with its grants", async () => {
  const handler = { command: "echo b", grants: ["network", "read:~/\x1b[2J"] };
  const fixture = createProjectFixture({
    ".hookcell/hooks.json": createHooksConfig("Stop", "echo a"),
    ".claude/settings.json": createHooksConfig("Stop", ["echo c", handler]),
  });
  const child = execa(
    "script",
    ["-qec", `${quoteShellWord(process.execPath)} ${quoteShellWord(CLI)} trust`, "/dev/null"],
    {
      cwd: fixture.project,
      env: fixture.env,
      extendEnv: false,
    },
  );
  const answers = ["n\n", "y\n"];
  child.stdout.on("data", (chunk) => String(chunk).includes("[y/N]") && child.stdin.write(answers.shift() ?? ""));
  const { stdout } = await child;
  const { hooks } = await fixture.list();
  expect(hooks.map(({ trust }) => trust)).toEqual(["untrusted", "trusted", "trusted"]);
  expect(stdout.replaceAll(/\r*\n│ /g, "")).toContain(
    `Approve ${hooks[1].file}, and grant read:~/\\u{1b}[2J, network? [y/N]`,
  );
});

test("--all does not accept the removal of a guard whose file merely fails to parse", async () => {
  const fixture = await createApprovedHookFixture(BLOCK);
  fixture.write({ ".claude/settings.json": "{" });
  expect((await fixture.cli(["trust", "--all", "--yes"])).exitCode).toBe(1);
  expect((await fixture.fire()).outcome).toBe("block");
});

test("escapes and bidirectional controls are escaped in a review, a list and a verdict", async () => {
  const controlCharacters = "\x1b[2K\r\u202e\x9b";
  const fixture = createProjectFixture({
    ".claude/settings.json": createHooksConfig("PreToolUse", `sh hooks/a.sh # ${controlCharacters}`),
    "hooks/a.sh": `echo '${controlCharacters}.' >&2; exit 2`,
  });
  for (const args of [
    ["list"],
    ["trust", "--all", "--yes"],
    ["fire", "PreToolUse"],
    ["fire", "PreToolUse", "--json"],
  ]) {
    const { stdout } = await fixture.cli(args);
    expect(
      [...controlCharacters].filter((character) => !"[2K".includes(character) && stdout.includes(character)),
    ).toEqual([]);
    expect(stdout).toMatch(/\\u\{?202e/);
  }
});

describe("bad input gets one line with the cause, and no verdict", () => {
  const cases = [
    [["fire"], "{oops", "not JSON"],
    [["fire"], "", "no payload"],
    [["fire"], "[]", "must be object"],
    [["fire"], { cwd: "/" }, 'lacks "hook_event_name"'],
    [["fire"], { hook_event_name: "Banana" }, 'no agent has an event "Banana"'],
    [["fire"], { hook_event_name: "PreToolUse", tool_name: 5 }, '"tool_name" must be string'],
    [["fire"], " ".repeat(64 * 1024 * 1024 + 1), "limits.payload_bytes"],
    [["fire", "Stop", "--config", "none.json"], "", "none.json: The file cannot be read"],
    [["fire", "Stop", "--plugin", "none"], "", "directory does not exist"],
    [["fire", "Stop", "--host", "cursor"], "", "codex, claude, gemini"],
    [["fire", "--jsno"], "", "hookcell fire --help"],
    [["trust", "ffff", "--yes"], "", "hookcell list"],
    [["trust", "--all", "--yes", "--grant", "root"], "", '"root" is not a grant'],
  ];
  test.for(cases.map(([args, input, expectedText]) => ({ args, input, expectedText })))(
    "$expectedText",
    async ({ args, input, expectedText }) => {
      const { exitCode, stdout, stderr } = await createProjectFixture(GUARD).cli(args, { input });
      expect([exitCode, stdout, stderr.split("\n").length]).toEqual([1, "", 1]);
      expect(stderr.toLowerCase()).toContain(expectedText.toLowerCase());
    },
  );
});

describe("a database", () => {
  test("that is corrupt is named and left as it is, and nothing runs", async () => {
    const fixture = createProjectFixture({
      ...GUARD,
      [`${STATE_DIRECTORY}/trust.db`]: "not a database, but long enough to be read as one",
    });
    await expect(fixture.fire()).rejects.toMatchObject({
      code: "database-corrupt",
      message: expect.stringContaining("trust.db"),
    });
    expect(fixture.read(`${STATE_DIRECTORY}/trust.db`)).toMatch(/^not a database/);
  });

  test("of a newer format is refused and not modified", async () => {
    const fixture = await createApprovedHookFixture(BLOCK);
    new Database(fixture.path(`${STATE_DIRECTORY}/trust.db`)).exec("PRAGMA user_version = 99").close();
    const before = fixture.read(`${STATE_DIRECTORY}/trust.db`);
    await expect(fixture.fire()).rejects.toMatchObject({ code: "database-newer" });
    expect(fixture.read(`${STATE_DIRECTORY}/trust.db`)).toBe(before);
  });

  test("that is locked approves nothing and reports the lock, while guards still refuse", async () => {
    const fixture = await createApprovedHookFixture(BLOCK);
    const lockConnection = new Database(fixture.path(`${STATE_DIRECTORY}/trust.db`)).exec("BEGIN IMMEDIATE");
    const [fired, trusted] = await Promise.all([
      fixture.cli(["fire", "PreToolUse"]),
      fixture.cli(["trust", "--all", "--yes", "--grant", "network"]),
    ]);
    lockConnection.close();
    expect([fired.exitCode, trusted.exitCode, trusted.stderr]).toEqual([
      2,
      1,
      expect.stringMatching(/trust\.db: database is locked/),
    ]);
    expect((await fixture.list()).hooks[0].grants).not.toContain("network");
  });

  test("that is corrupt does not affect the verdict if it is log.db", async () => {
    const fixture = createProjectFixture({
      "~/hooks.json": createHooksConfig("PreToolUse", BLOCK),
      [`${STATE_DIRECTORY}/log.db`]: "not a database, but long enough to be read as one",
    });
    expect(await fixture.cli(["fire", "PreToolUse", "--config", fixture.path("~/hooks.json")])).toMatchObject({
      exitCode: 2,
      stdout: expect.stringContaining("log.db"),
    });
  });
});
