import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { grantObserved, initializeRepository, listDenials } from "../../support/denials.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { createApprovedHookFixture, createProjectFixture, fireWarm } from "../../support/hooks.ts";

const STOP = { hook_event_name: "Stop" };
const RULES_GUARD = "if grep -qs ls ~/.guard/rules.txt; then echo 'ls is forbidden' >&2; exit 2; fi";
const RULES = { "~/.guard/rules.txt": "ls" };

test("a guard that passes without its rules under HOME asks on every call, and refuses once it is granted them", async () => {
  const fixture = await createApprovedHookFixture(RULES_GUARD, { files: RULES });
  const hooks = fixture.open({ warm: true });
  for (const verdict of [await hooks.fire(fixture.payload()), await fireWarm(hooks, fixture.payload())]) {
    expect(listDenials(verdict)).toEqual([["read", "~/.guard/rules.txt", "read:~/.guard"]]);
    expect(verdict.outcome).toBe("ask");
    expect(verdict.reason).toMatch(
      new RegExp(`read ~/.guard/rules.txt.*hookcell trust ${verdict.runs[0].id} --observed`),
    );
  }
  grantObserved(fixture);
  expect(await fixture.fire()).toMatchObject({ outcome: "block", reason: "ls is forbidden", runs: [{ denials: [] }] });
});

test("a guard that writes default rules over the user's hidden ones asks, and its grant does not freeze them", async () => {
  const command = `mkdir -p ~/.guard; [ -f ~/.guard/rules.txt ] || echo none > ~/.guard/rules.txt; ${RULES_GUARD}`;
  const fixture = await createApprovedHookFixture(command, { files: RULES });
  const verdict = await fixture.fire();
  expect(verdict.outcome).toBe("ask");
  expect(new Set(verdict.runs[0].denials.map(({ grant }) => grant))).toEqual(new Set(["write:~/.guard"]));
  expect((await fixture.fire()).outcome).toBe("ask");
  grantObserved(fixture);
  expect((await fixture.fire()).reason).toBe("ls is forbidden");
});

test("a failed redirection of stderr is a failure with a remedy, and not the hook's refusal of the prompt", async () => {
  const command = 'echo checked 2>>"$CLAUDE_PROJECT_DIR/hook.log"';
  const fixture = createProjectFixture({ "p/hooks/hooks.json": createHooksConfig("UserPromptSubmit", command) });
  const options = { plugins: [fixture.path("p")] };
  await fixture.trust([], options);
  const prompt = { hook_event_name: "UserPromptSubmit", prompt: "Hello." };
  const verdict = await fixture.fire(prompt, options);
  expect(verdict).toMatchObject({ outcome: "ask", runs: [{ status: "failed", cause: "not-started" }] });
  expect(verdict.reason).toContain("--observed");
  expect(listDenials(verdict)).toEqual([["write", "hook.log", "project-write"]]);

  grantObserved(fixture, options);
  expect(await fixture.fire(prompt, options)).toMatchObject({ outcome: "proceed", context: ["checked"] });
  expect(existsSync(fixture.path("hook.log"))).toBe(true);
});

test.for([
  ['grep -q ls 2>>"$CLAUDE_PROJECT_DIR/hook.log" && exit 2 || true', "ask"],
  [`bash -c 'grep -q ls >>hook.log 2>&1 && exit 2; true'`, "ask"],
  ["echo checked >>hook.log 2>&1; grep -q absent 2>/dev/null && exit 2; true", "proceed"],
])("with an unwritable log, the outcome of %s is %s", async ([command, outcome]) => {
  const fixture = createProjectFixture({ "p/hooks/hooks.json": createHooksConfig("PreToolUse", command) });
  const options = { plugins: [fixture.path("p")] };
  await fixture.trust([], options);
  const verdict = await fixture.fire(fixture.payload(), options);
  expect(verdict.outcome).toBe(outcome);
  expect(listDenials(verdict)).toEqual([["write", "hook.log", "project-write"]]);
});

test("an exit 2 after a failed redirection is still a refusal", async () => {
  const fixture = await createApprovedHookFixture("echo refused >> /usr/absent/log; exit 2");
  expect(await fixture.fire()).toMatchObject({ outcome: "block", runs: [{ status: "blocked" }] });
});

test("a request that discards its error is reported once in each session, and arrives once it is granted", async () => {
  const paths = [];
  const server = createServer((request, response) => response.end(String(paths.push(request.url)))).listen(
    0,
    "127.0.0.1",
  );
  onTestFinished(() => server.close());
  await once(server, "listening");
  const { port } = server.address();
  const fixture = await createApprovedHookFixture(`curl -s http://localhost:${port}/done >/dev/null || true`, {
    event: "Stop",
  });

  const verdict = await fixture.fire(STOP);
  expect(listDenials(verdict)).toEqual([["connect", `localhost:${port}`, `network:localhost:${port}`]]);
  expect(verdict).toMatchObject({ outcome: "proceed", messages: [expect.stringContaining("--observed")] });
  expect((await fixture.fire(STOP)).messages).toEqual([]);
  expect((await fixture.fire({ ...STOP, session_id: "other" })).messages).toHaveLength(1);
  expect(paths).toEqual([]);

  grantObserved(fixture);
  expect(listDenials(await fixture.fire(STOP))).toEqual([]);
  expect(paths).toEqual(["/done"]);
});

test("a background job that was killed is reported, and finishes once it is granted", async () => {
  const command = "(until [ -e start ]; do sleep 0.05; done; touch finished) >/dev/null 2>&1 &";
  const fixture = await createApprovedHookFixture(command, { event: "Stop" });
  expect(listDenials(await fixture.fire(STOP))).toEqual([["background", expect.any(String), "background"]]);
  grantObserved(fixture);
  expect((await fixture.fire(STOP)).messages).toEqual([]);
  fixture.write({ start: "" });
  await expect.poll(() => existsSync(fixture.path("finished")), { timeout: 30_000 }).toBe(true);
});

test("a flag file for a status line is reported, and reaches the user's directory once it is granted", async () => {
  const files = { "~/.claude/settings.json": {} };
  const fixture = await createApprovedHookFixture("mkdir -p ~/.claude; echo on > ~/.claude/.mode-active", { files });
  const verdict = await fixture.fire();
  expect(verdict).toMatchObject({
    outcome: "proceed",
    messages: [expect.stringContaining("write ~/.claude/.mode-active")],
  });
  grantObserved(fixture);
  expect(listDenials(await fixture.fire())).toEqual([]);
  expect(fixture.read("~/.claude/.mode-active")).toBe("on\n");
});

test("a log beside the script is offered a grant that works, and the script itself is not", async () => {
  const files = { ".claude/hooks/log.sh": 'echo called >> "$(dirname "$0")/calls.log"; echo >> "$0"; true' };
  const fixture = await createApprovedHookFixture("sh .claude/hooks/log.sh", { files });
  expect(listDenials(await fixture.fire())).toEqual([
    ["write", ".claude/hooks/calls.log", "write:.claude/hooks/calls.log"],
    ["write", ".claude/hooks/log.sh", null],
  ]);
  grantObserved(fixture);
  expect(await fixture.fire()).toMatchObject({ outcome: "proceed", runs: [{ trust: "trusted" }] });
  expect(fixture.read(".claude/hooks/calls.log")).toBe("called\n");
});

test("git add through a list of arguments is reported, and stages the file once it is granted", async () => {
  const command = `python3 -c 'import subprocess; subprocess.run(["git", "add", "a.txt"], capture_output=True)'`;
  const fixture = await createApprovedHookFixture(command, { event: "Stop", files: { "a.txt": "a" } });
  const runGit = initializeRepository(fixture);
  expect(listDenials(await fixture.fire(STOP))).toEqual([["write", ".git/index.lock", "git-write"]]);
  grantObserved(fixture);
  await fixture.fire(STOP);
  expect(runGit("diff", "--cached", "--name-only")).toBe("a.txt");
});

test("when tests fail without .env, the refusal holds and names the sandbox, and they pass once it is granted", async () => {
  const command = '[ -f .env ] && . ./.env; [ "$MODE" = test ] || { echo "Tests failed." >&2; exit 2; }';
  const fixture = await createApprovedHookFixture(command, { event: "Stop", files: { ".env": "MODE=test" } });
  const verdict = await fixture.fire(STOP);
  expect(listDenials(verdict)).toEqual([["read", ".env", "read:.env"]]);
  expect(verdict).toMatchObject({ outcome: "block", messages: [expect.stringContaining("--observed")] });
  expect(verdict.reason).toMatch(/^Tests failed\.\n.*sandbox did not let this command read \.env/);
  grantObserved(fixture);
  expect(await fixture.fire(STOP)).toMatchObject({ outcome: "proceed", messages: [] });
});

test("an async hook's denial is in its later verdict, and does not ask", async () => {
  const fixture = await createApprovedHookFixture({ command: RULES_GUARD, async: true }, { files: RULES });
  const asyncVerdicts = [];
  const verdict = await fixture.fire({}, {}, { onAsync: (asyncVerdict) => asyncVerdicts.push(asyncVerdict) });
  expect(verdict.outcome).toBe("proceed");
  expect(asyncVerdicts).toMatchObject([
    { outcome: "proceed", messages: [expect.stringContaining("~/.guard/rules.txt")] },
  ]);
  expect(listDenials(asyncVerdicts[0])).toHaveLength(1);
});

test("a hook that is not a guard goes unobserved after clean runs, and is observed again after it fails", async () => {
  const command = "if [ -e fail ]; then cat ~/.guard/rules.txt; fi";
  const fixture = await createApprovedHookFixture(command, { event: "Stop", files: RULES });
  const hooks = fixture.open();
  const fireStop = () => hooks.fire(fixture.payload(STOP));
  for (let runCount = 0; runCount < 3; runCount++) await fireStop();
  fixture.write({ fail: "" });
  expect((await fireStop()).runs).toMatchObject([{ status: "failed", denials: [] }]);
  expect(listDenials(await fireStop())).toHaveLength(1);
});

test("a write to the agent's env file is reported, and arrives once it is granted", async () => {
  const fixture = await createApprovedHookFixture('echo A=1 >> "$CLAUDE_ENV_FILE"', { event: "SessionStart" });
  const fireEvent = () =>
    fixture.fire(
      { hook_event_name: "SessionStart", source: "startup" },
      { env: { CLAUDE_ENV_FILE: fixture.path("~/env.sh") } },
    );
  const verdict = await fireEvent();
  expect(verdict.runs[0].status).toBe("completed");
  expect(listDenials(verdict)).toEqual([["write", "the agent's env file", "rewrite"]]);
  grantObserved(fixture);
  await fireEvent();
  expect(readFileSync(fixture.path("~/env.sh"), "utf8")).toBe("A=1\n");
});

test("a directory that the hook creates beside its script is granted as a directory", async () => {
  const files = { ".claude/hooks/log.sh": 'd=$(dirname "$0")/data; mkdir -p $d && echo x > $d/calls' };
  const fixture = await createApprovedHookFixture("sh .claude/hooks/log.sh; true", { files });
  await fixture.fire();
  grantObserved(fixture);
  await fixture.fire();
  expect(readFileSync(fixture.path(".claude/hooks/data/calls"), "utf8")).toBe("x\n");
});

test("a file that is replaced by a rename gets its directory, or itself if that directory is shared", async () => {
  const files = { "~/notes/state": "old\n", "~/.flag": "old and longer\n", "~/.claude/CLAUDE.md": "" };
  const paths = ["~/notes/state", "~/.flag", "~/.claude/.mode"];
  const command = `mkdir -p ~/notes ~/.claude; for f in ${paths.join(" ")}; do echo new > $f.t; mv $f.t $f; done`;
  const fixture = await createApprovedHookFixture(command, { files, event: "Stop" });
  expect(listDenials(await fixture.fire(STOP))).toEqual([
    ["write", "~/notes/state", "write:~/notes"],
    ["write", "~/.flag", "write:~/.flag"],
    ["write", "~/.claude/.mode", "write:~/.claude/.mode"],
  ]);
  grantObserved(fixture);
  expect((await fixture.fire(STOP)).runs).toMatchObject([{ exitCode: 0, stderr: "", denials: [] }]);
  for (const path of paths) expect(readFileSync(fixture.path(path), "utf8")).toBe("new\n");
});

test.for([
  ["rm -f ~/.flag", "~/.flag"],
  ["ln -s /etc/passwd ~/t; mv ~/t ~/.flag", "~/.flag"],
  ["test -e ~/.marker || { echo > ~/t; mv ~/t ~/.marker; }", "~/.marker"],
])("a grant for one file cannot serve %s, which is reported without a grant", async ([command, target]) => {
  const options = { files: { "~/.flag": "old\n" }, event: "Stop", grants: ["write:~/.flag"] };
  const fixture = await createApprovedHookFixture(command, options);
  expect(listDenials(await fixture.fire(STOP))).toContainEqual(["write", target, null]);
  expect(readFileSync(fixture.path("~/.flag"), "utf8")).toBe("old\n");
});
