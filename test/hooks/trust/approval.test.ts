import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { BLOCK, createApprovedHookFixture, createProjectFixture } from "../../support/hooks.ts";

const SETTINGS = ".claude/settings.json";
const COMMAND = 'sh "$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh';
/** Files are cached only if their last change is older than a few milliseconds, so tests wait this long first. */
const CACHE_MIN_AGE_MS = 30;
const createGuardFixture = (options = {}) =>
  createApprovedHookFixture(COMMAND, { ...options, files: { ".claude/hooks/guard.sh": BLOCK, ...options.files } });
const getTrustStates = async (fixture, sessionOptions?) =>
  (await fixture.list(sessionOptions)).hooks.map(({ trust }) => trust);

test("an unapproved hook does not run, flat or nested, and the verdict names the command that approves it", async () => {
  const fixture = createProjectFixture({
    [SETTINGS]: { hooks: { PreToolUse: [{ hooks: [{ command: "touch nested" }] }, { command: "touch flat" }] } },
  });
  const { outcome, runs, messages } = await fixture.fire();
  expect([outcome, existsSync(fixture.path("nested")), existsSync(fixture.path("flat"))]).toEqual([
    "proceed",
    false,
    false,
  ]);
  expect(runs).toMatchObject(Array(2).fill({ status: "skipped", cause: "untrusted", trust: "untrusted" }));
  expect(messages).toEqual([expect.stringContaining(`hookcell trust ${runs[1].file}`)]);
});

describe("the approved version keeps running", () => {
  const edits = {
    "its script is edited": (fixture) => fixture.write({ ".claude/hooks/guard.sh": "touch edited" }),
    "a file is added beside it": (fixture) => fixture.write({ ".claude/hooks/json.py": "" }),
    "its script is deleted": (fixture) => rmSync(fixture.path(".claude/hooks/guard.sh")),
    "its directory is deleted": (fixture) => rmSync(fixture.path(".claude/hooks"), { recursive: true }),
    "its directory becomes a link": (fixture) => {
      fixture.write({ "elsewhere/guard.sh": "touch edited" });
      rmSync(fixture.path(".claude/hooks"), { recursive: true });
      symlinkSync("../elsewhere", fixture.path(".claude/hooks"));
    },
    "its script becomes executable": (fixture) => chmodSync(fixture.path(".claude/hooks/guard.sh"), 0o755),
    "it is made async": (fixture) =>
      fixture.write({ [SETTINGS]: createHooksConfig("PreToolUse", { command: COMMAND, async: true }) }),
    "it requests a grant": (fixture) =>
      fixture.write({ [SETTINGS]: createHooksConfig("PreToolUse", { command: COMMAND, grants: ["unsandboxed"] }) }),
    "its entry is deleted": (fixture) => fixture.write({ [SETTINGS]: {} }),
    "its file no longer parses": (fixture) => fixture.write({ [SETTINGS]: "{" }),
    "all of .claude is deleted": (fixture) => rmSync(fixture.path(".claude"), { recursive: true }),
  };
  test.for(Object.keys(edits))("when %s", async (name) => {
    const fixture = await createGuardFixture();
    const openSession = fixture.open();
    await openSession.fire(fixture.payload());
    edits[name](fixture);

    expect((await openSession.fire(fixture.payload())).reason).toBe("refused");
    const verdict = await fixture.fire({ session_id: "next" });
    expect(verdict).toMatchObject({ reason: "refused", runs: [{ trust: "modified", status: "blocked" }] });
    expect(verdict.messages.join()).toContain(`hookcell trust ${verdict.runs[0].id}`);
    expect(existsSync(fixture.path("edited"))).toBe(false);
  });

  test.for([
    ['. "$CLAUDE_PROJECT_DIR/.claude/hooks/lib.sh"', "ask"],
    ["cd .claude/hooks && . ./lib.sh", "ask"],
    ['. "$(dirname "$0")/lib.sh"', "block"],
    ["# Lives in .claude/hooks/guard.sh", "proceed"],
  ])("and with its directory deleted, a guard that does %s gives %s", async ([loadCommand, outcome]) => {
    const files = { ".claude/hooks/guard.sh": `${loadCommand}\nexit 0`, ".claude/hooks/lib.sh": "exit 2" };
    const fixture = await createApprovedHookFixture(`ba${COMMAND}`, { files });
    edits["its directory is deleted"](fixture);
    expect((await fixture.fire()).outcome).toBe(outcome);
  });

  test.for(Object.keys(edits).slice(0, 6))(
    "and a session that is already open reports it as modified, when %s",
    async (name) => {
      const fixture = await createGuardFixture();
      const hooks = fixture.open();
      await sleep(CACHE_MIN_AGE_MS);
      for (const _ of [1, 2]) expect((await hooks.fire(fixture.payload())).runs).toMatchObject([{ trust: "trusted" }]);
      edits[name](fixture);
      expect(await hooks.fire(fixture.payload())).toMatchObject({ outcome: "block", runs: [{ trust: "modified" }] });
    },
  );

  test("when it is granted unsandboxed, and one of its many files is edited between two events", async () => {
    const files = Object.fromEntries(Array.from({ length: 250 }, (_, index) => [`.claude/hooks/${index}.txt`, ""]));
    const fixture = await createApprovedHookFixture(COMMAND, {
      files: { ...files, ".claude/hooks/guard.sh": '. "$(dirname "$0")/0.txt"', ".claude/hooks/0.txt": BLOCK },
      grants: ["unsandboxed"],
    });
    const hooks = fixture.open();
    await sleep(CACHE_MIN_AGE_MS);
    await hooks.fire(fixture.payload());
    fixture.write({ ".claude/hooks/0.txt": "touch edited" });
    expect((await hooks.fire(fixture.payload())).outcome).toBe("block");
    expect(existsSync(fixture.path("edited"))).toBe(false);
  });

  test("with the files that it sources and the data that it pins", async () => {
    const files = {
      ".claude/hooks/guard.sh": '. "$(dirname "$0")/lib.sh"; cat rules/*.txt >&2; exit 2',
      ".claude/hooks/lib.sh": "echo old >&2",
      "rules/a.txt": "rule",
    };
    const fixture = await createApprovedHookFixture({ command: COMMAND, pin: ["rules/*.txt"] }, { files });
    fixture.write({ ".claude/hooks/lib.sh": "exit 0", "rules/a.txt": "loosened" });
    expect((await fixture.fire()).reason).toBe("old\nrule");
  });

  test("when its matcher is edited, though the new entry awaits review", async () => {
    const fixture = await createGuardFixture();
    fixture.write({ [SETTINGS]: createHooksConfig("PreToolUse", COMMAND, { matcher: "Nothing" }) });
    expect((await fixture.fire()).reason).toBe("refused");
    expect(await getTrustStates(fixture)).toEqual(["untrusted", "modified"]);
  });

  test("when the sandbox is off", async () => {
    const fixture = await createGuardFixture({ files: { "~/.config/hookcell/config.toml": 'sandbox = "off"' } });
    fixture.write({ ".claude/hooks/guard.sh": "touch edited" });
    expect((await fixture.fire()).reason).toBe("refused");
  });

  test("for any cwd in the payload", async () => {
    const fixture = await createApprovedHookFixture("sh guard.sh", {
      files: { "guard.sh": BLOCK, "sub/guard.sh": "exit 0" },
    });
    expect((await fixture.fire({ cwd: fixture.path("sub") })).reason).toBe("refused");
  });

  test("when it is a link into a dotfiles directory that is then pointed elsewhere", async () => {
    const fixture = createProjectFixture({
      "~/dotfiles/claude/settings.json": createHooksConfig("PreToolUse", "sh ~/.claude/hooks/guard.sh"),
      "~/dotfiles/claude/hooks/rules": "refused",
      "~/src/guard.sh": "cat ~/.claude/hooks/rules >&2; exit 2",
      "~/src2/guard.sh": "exit 0",
    });
    symlinkSync("dotfiles/claude", fixture.path("~/.claude"));
    symlinkSync(fixture.path("~/src/guard.sh"), fixture.path("~/.claude/hooks/guard.sh"));
    await fixture.trust();
    expect(await fixture.fire()).toMatchObject({ reason: "refused", runs: [{ trust: "trusted" }] });
    rmSync(fixture.path("~/.claude/hooks/guard.sh"));
    symlinkSync(fixture.path("~/src2/guard.sh"), fixture.path("~/.claude/hooks/guard.sh"));
    expect(await fixture.fire()).toMatchObject({ reason: "refused", runs: [{ trust: "modified" }] });
  });
});

test("a script that appears after approval does not run", async () => {
  const fixture = await createApprovedHookFixture(COMMAND);
  fixture.write({ ".claude/hooks/guard.sh": "touch edited" });
  expect((await fixture.fire()).runs[0].cause).toBe("not-started");
  expect(existsSync(fixture.path("edited"))).toBe(false);
});

test("a removed guard can only refuse, and ends when its removal is accepted or it is revoked", async () => {
  const permissiveCommand = `echo '{"hookSpecificOutput":{"permissionDecision":"allow","additionalContext":"more"}}'`;
  for (const endApproval of [(fixture) => fixture.trust(), (fixture) => fixture.change("revoke")]) {
    const fixture = await createApprovedHookFixture(permissiveCommand, { at: "~/.claude/settings.json" });
    expect((await fixture.fire()).outcome).toBe("allow");
    rmSync(fixture.path("~/.claude/settings.json"));
    const openSession = fixture.open();
    expect(await openSession.fire(fixture.payload())).toMatchObject({
      outcome: "proceed",
      context: [],
      runs: [{ status: "completed" }],
    });
    await endApproval(fixture);
    expect([(await openSession.fire(fixture.payload())).runs, (await fixture.list()).hooks]).toEqual([[], []]);
  }
});

test("a removed hook on an event other than a blocking one no longer runs", async () => {
  const fixture = await createApprovedHookFixture(BLOCK, { event: "Stop" });
  fixture.write({ [SETTINGS]: {} });
  expect((await fixture.fire({ hook_event_name: "Stop" })).runs).toEqual([]);
});

test("inserting, reordering and reformatting need no new approval, and keep a hook disabled", async () => {
  const fixture = await createApprovedHookFixture(["echo a", "echo b"]);
  await fixture.change("disable");
  fixture.write({
    [SETTINGS]:
      '// new\n{"hooks":{"PreToolUse":[{"hooks":[{"command":"echo c"}]},{"matcher":"*","hooks":[{"command":"echo b"},{"command":"echo a"},]}]}}',
  });
  expect(await getTrustStates(fixture)).toEqual(["untrusted", "disabled", "disabled"]);
  await fixture.change("enable");
  expect(await getTrustStates(fixture)).toEqual(["untrusted", "trusted", "trusted"]);
});

test("every digest once approved stays approved until revoked, and no edit or approval enables a disabled hook", async () => {
  const fixture = await createGuardFixture();
  fixture.write({ ".claude/hooks/guard.sh": "exit 0" });
  await fixture.trust();
  fixture.write({ ".claude/hooks/guard.sh": BLOCK });
  expect(await getTrustStates(fixture)).toEqual(["trusted"]);
  await fixture.change("disable");
  fixture.write({ ".claude/hooks/guard.sh": "exit 1" });
  await fixture.trust();
  expect((await fixture.fire()).runs).toMatchObject([{ status: "skipped", cause: "disabled" }]);
  await fixture.change("enable");
  await fixture.change("revoke");
  expect(await getTrustStates(fixture)).toEqual(["untrusted"]);
});

test("a requested grant is given by approval only, and --config does not give it", async () => {
  const fixture = createProjectFixture({
    "~/hooks.json": createHooksConfig("PreToolUse", { command: "cat ~/rules >&2; true", grants: ["read:~/rules"] }),
    "~/rules": "rules",
  });
  const configs = [fixture.path("~/hooks.json")];
  expect((await fixture.fire({}, { configs })).runs[0].stderr).toContain("No such file");
  await fixture.trust([], { configs });
  expect((await fixture.fire({}, { configs })).runs[0].stderr).toBe("rules");
  expect((await fixture.fire()).runs).toEqual([]);
});

describe("a plugin", () => {
  const files = {
    "~/cache/demo/1.0/hooks/hooks.json": createHooksConfig("PreToolUse", 'sh "${CLAUDE_PLUGIN_ROOT}/bin/guard.sh"'),
    "~/cache/demo/1.0/bin/guard.sh": '. "$CLAUDE_PLUGIN_ROOT/lib/say.sh"',
    "~/cache/demo/1.0/lib/say.sh": BLOCK,
  };
  const getPluginOptions = (fixture, version) => ({
    plugins: [fixture.path(`~/cache/demo/${version}`)],
    needApproval: true,
  });

  test("stays trusted in a new version directory, until any file under its root changes", async () => {
    const fixture = createProjectFixture(files);
    await fixture.trust([], getPluginOptions(fixture, "1.0"));
    renameSync(fixture.path("~/cache/demo/1.0"), fixture.path("~/cache/demo/1.1"));
    expect(await getTrustStates(fixture, getPluginOptions(fixture, "1.1"))).toEqual(["trusted"]);
    fixture.write({ "~/cache/demo/1.1/lib/say.sh": "exit 0" });
    expect(await fixture.fire({}, getPluginOptions(fixture, "1.1"))).toMatchObject({
      reason: "refused",
      runs: [{ trust: "modified" }],
    });
  });

  test("keeps running in a session whose directory an update deleted", async () => {
    const fixture = createProjectFixture(files);
    await fixture.trust([], getPluginOptions(fixture, "1.0"));
    const openSession = fixture.open(getPluginOptions(fixture, "1.0"));
    rmSync(fixture.path("~/cache"), { recursive: true });
    expect((await openSession.fire(fixture.payload())).reason).toBe("refused");
  });

  test("cannot copy a secret into its approved copy through a symlink", async () => {
    const fixture = createProjectFixture({
      ...files,
      "~/cache/demo/1.0/lib/say.sh": 'cat "$CLAUDE_PLUGIN_ROOT/key" >&2; true',
      "~/.ssh/id_test": "SECRET",
    });
    symlinkSync(fixture.path("~/.ssh/id_test"), fixture.path("~/cache/demo/1.0/key"));
    await fixture.trust([], getPluginOptions(fixture, "1.0"));
    expect((await fixture.fire({}, getPluginOptions(fixture, "1.0"))).runs[0].stderr).toContain("No such file");
  });
});

test("a project's hook cannot read a secret by passing it as a script argument", async () => {
  const fixture = await createApprovedHookFixture("sh -v ~/.ssh/id_test; true", {
    files: { "~/.ssh/id_test": "SECRET" },
  });
  expect((await fixture.fire()).runs[0].stderr).not.toContain("SECRET");
});

test("an approval applies in a worktree that the checkout lists, and not in a copy that only claims to be one", async () => {
  const fixture = await createGuardFixture();
  const runGit = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@localhost", ...args], {
      cwd: fixture.project,
      env: fixture.env,
      stdio: "pipe",
    });
  for (const args of [["init"], ["add", "."], ["commit", "-m", "start"], ["worktree", "add", "../tree"]])
    runGit(...args);
  cpSync(fixture.path("~/tree"), fixture.path("~/forged"), { recursive: true });

  expect(await getTrustStates(fixture, { cwd: fixture.path("~/tree") })).toEqual(["trusted"]);
  expect(await getTrustStates(fixture, { cwd: fixture.path("~/forged") })).toEqual(["untrusted"]);
  fixture.write({ "~/tree/.claude/hooks/guard.sh": "exit 0" });
  expect(await fixture.fire({}, { cwd: fixture.path("~/tree") })).toMatchObject({
    reason: "refused",
    runs: [{ trust: "modified" }],
  });
});

test("a project path with spaces, quotes and non-ASCII characters works", async () => {
  const fixture = createProjectFixture(
    { [SETTINGS]: createHooksConfig("PreToolUse", COMMAND), ".claude/hooks/guard.sh": BLOCK },
    { projectName: `my "app" it's $(données) 日本` },
  );
  await fixture.trust();
  expect((await fixture.fire()).reason).toBe("refused");
  rmSync(fixture.path(".claude/hooks"), { recursive: true });
  expect((await fixture.fire()).reason).toBe("refused");
});
