import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT } from "../../support/environment.ts";
import { BLOCK, createApprovedHookFixture, createProjectFixture } from "../../support/hooks.ts";

const waitForFile = (name) => `until [ -e ${name} ]; do sleep 0.2; done`;
const printRewrite = (command) => `echo '{"hookSpecificOutput":{"updatedInput":{"command":"${command}"}}}'`;
const USER_OPTIONS = { at: "~/.claude/settings.json" };

test("48 running Stop hooks delay PreToolUse neither in their session nor in another", async () => {
  const fixture = await createApprovedHookFixture("sleep 600", { event: "Stop" });
  fixture.write({ ".hookcell/hooks.json": { hooks: { PreToolUse: [{ command: BLOCK }] } } });
  await fixture.trust();
  const hooks = fixture.open();
  const controller = new AbortController();
  const stopResults = Promise.allSettled(
    Array.from({ length: 48 }, () =>
      hooks.fire(fixture.payload({ hook_event_name: "Stop" }), { signal: controller.signal }),
    ),
  );
  const verdicts = await Promise.all([hooks.fire(fixture.payload()), fixture.fire()]);
  controller.abort();
  expect(verdicts).toMatchObject([{ outcome: "block" }, { outcome: "block" }]);
  expect(new Set((await stopResults).map(({ status }) => status))).toEqual(new Set(["rejected"]));
});

describe('a first line {"async":true}', () => {
  test("lets the event continue, and the result arrives later even if the caller has aborted", async () => {
    const context = '{"hookSpecificOutput":{"additionalContext":"late"}}';
    const fixture = await createApprovedHookFixture(
      `echo '{"async":true}'; ${waitForFile("go")}; touch done; echo '${context}'`,
    );
    const controller = new AbortController();
    const asyncVerdict = Promise.withResolvers();
    const verdict = await fixture
      .open()
      .fire(fixture.payload(), { signal: controller.signal, onAsync: asyncVerdict.resolve });
    expect(verdict).toMatchObject({ outcome: "proceed", runs: [{ status: "running" }] });
    controller.abort();
    fixture.write({ go: "" });
    expect(await asyncVerdict.promise).toMatchObject({ context: ["late"], runs: [{ status: "completed" }] });
    expect(existsSync(fixture.path("done"))).toBe(true);
  });

  test("does not keep a Gemini CLI hook from refusing", async () => {
    const fixture = await createApprovedHookFixture(`echo '{"async":true}'; echo no >&2; exit 2`, {
      at: ".gemini/settings.json",
    });
    expect((await fixture.fire()).outcome).toBe("block");
  });
});

describe("rewritten input", () => {
  test("an integer above 2^53 reaches the guard and returns in its rewrite unchanged", async () => {
    const rewrite = `python3 -c 'import json,sys; call = json.load(sys.stdin)["tool_input"]
print(json.dumps({"hookSpecificOutput": {"updatedInput": {"id": call["id"], "next": call["id"] + 1}}}))'`;
    const fixture = await createApprovedHookFixture(rewrite, USER_OPTIONS);
    const input = JSON.stringify(fixture.payload({ tool_input: { id: 0 } })).replace(":0", ":1234567890123456789");
    const { stdout } = await fixture.cli(["fire", "--json"], { input });
    expect(stdout).toMatch(/"id": 1234567890123456789,\s+"next": 1234567890123456790\b/);
  });

  test("a hook that would change another hook's rewrite makes the verdict ask", async () => {
    const fixture = await createApprovedHookFixture(
      [printRewrite("git push --force"), `! grep -q -e --force || ${printRewrite("git push")}`],
      USER_OPTIONS,
    );
    expect(await fixture.fire()).toMatchObject({
      outcome: "ask",
      reason: expect.stringContaining("would change the rewritten input"),
    });
  });
});

describe("a prompt guard that fails", () => {
  const createPrompt = (prompt) => ({ hook_event_name: "UserPromptSubmit", prompt });

  test.for([
    ["crashes", { command: "exit 1" }],
    ["times out", { command: "sleep 600", timeout: 0.2 }],
  ])("asks if it %s", async ([, handler]) => {
    const fixture = await createApprovedHookFixture(handler, { event: "UserPromptSubmit" });
    expect((await fixture.fire(createPrompt("one"))).outcome).toBe("ask");
  });

  test("blocks each prompt once where the agent cannot ask, and never overrides an explicit refusal", async () => {
    const fixture = await createApprovedHookFixture(["echo broken >&2; exit 1", `! grep -q secret || ${BLOCK}`], {
      event: "UserPromptSubmit",
    });
    const sendPrompt = (prompt) => fixture.fire(createPrompt(prompt), {}, { canAsk: false });
    expect((await sendPrompt("one")).reason).toMatch(/broken.*send the same prompt again/s);
    const outcomes = [];
    for (const prompt of ["two", "one", "one", "secret", "secret"]) outcomes.push((await sendPrompt(prompt)).outcome);
    expect(outcomes).toEqual(["block", "proceed", "block", "block", "block"]);
  });
});

test("a hook that uses hookcell/hook returns an integer above 2^53 unchanged", async () => {
  const script = `import { on } from "./helper.mjs";
    on("PreToolUse", ({ tool_input }) => ({ rewrite: { ...tool_input, checked: true } }));`;
  const files = { "~/hooks/guard.mjs": script, "~/hooks/helper.mjs": readFileSync(join(ROOT, "dist/hook.js")) };
  const fixture = await createApprovedHookFixture("node ~/hooks/guard.mjs", { ...USER_OPTIONS, files });
  const { updatedInput } = await fixture.fire({ tool_input: { id: JSON.rawJSON("1234567890123456789") } });
  expect(JSON.stringify(updatedInput)).toBe('{"id":1234567890123456789,"checked":true}');
});

test("in Gemini CLI, one sequential group orders every hook of the event", async () => {
  const rewrite = `sleep 0.2; touch first; echo '{"hookSpecificOutput":{"tool_input":{"command":"changed"}}}'`;
  const groups = [
    { sequential: true, hooks: [{ type: "command", command: rewrite }] },
    { hooks: [{ type: "command", command: "if [ -e first ] && grep -q changed; then echo ordered >&2; exit 2; fi" }] },
  ];
  const fixture = createProjectFixture({ "~/.gemini/settings.json": { hooks: { BeforeTool: groups } } });
  await fixture.trust();
  const { reason, runs } = await fixture.fire();
  expect([reason, runs.length]).toEqual(["ordered", 2]);
});
