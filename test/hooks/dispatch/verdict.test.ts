import { readFileSync, statSync } from "node:fs";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { describe, expect, test } from "vitest";
import { createPrintingHandler } from "../../support/conformance.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { BLOCK, createApprovedHookFixture, createProjectFixture } from "../../support/hooks.ts";

const USER_SETTINGS = "~/.claude/settings.json";
const HOOKCELL_CONFIG = "~/.config/hookcell/hooks.json";
const createOutputHandler = (fields, overrides = {}) =>
  createPrintingHandler({ stdout: { hookSpecificOutput: fields }, ...overrides });
const createRewriteHandler = (command, overrides?) => createOutputHandler({ updatedInput: { command } }, overrides);
const ALLOW = createOutputHandler({ permissionDecision: "allow" });
const getTokenCount = (text) => countTokens(text, { disallowedSpecial: new Set() });

describe("a guard that fails", () => {
  const failures = {
    exit: "exit 1",
    timeout: { command: "sleep 30", timeout: 0.3 },
    "invalid-output": "echo '{bad'",
    "not-started": [
      "python3 missing.py",
      "sh missing.sh",
      "node missing.js",
      "no-such-binary x",
      "./not-executable.sh",
      'python3 "$(echo missing).py"',
    ],
  };
  test.for(Object.keys(failures))("with cause %s asks, and is recorded as a failed run", async (cause) => {
    const fixture = await createApprovedHookFixture(failures[cause], { files: { "not-executable.sh": "true" } });
    const { outcome, runs } = await fixture.fire();
    expect(outcome).toBe("ask");
    expect(runs).toMatchObject([failures[cause]].flat().map(() => ({ status: "failed", cause })));
  });

  test("blocks if canAsk is false, and names the hook and the fix", async () => {
    const { outcome, reason, runs } = await (await createApprovedHookFixture("exit 1")).fire({}, {}, { canAsk: false });
    expect([outcome, reason]).toEqual(["block", expect.stringContaining(`hookcell disable ${runs[0].id}`)]);
  });

  test("cancels another hook's approval of a permission request", async () => {
    const allow = createOutputHandler({ decision: { behavior: "allow" } });
    const getPermissionOutcome = async (handlers) =>
      (
        await (
          await createApprovedHookFixture(handlers, { event: "PermissionRequest", at: USER_SETTINGS })
        ).fire({ hook_event_name: "PermissionRequest" })
      ).outcome;
    expect([await getPermissionOutcome([allow]), await getPermissionOutcome([allow, "exit 1"])]).toEqual([
      "allow",
      "proceed",
    ]);
  });

  test("is identified among four successful hooks, with its file, command, exit code and stderr", async () => {
    const fixture = await createApprovedHookFixture(["true 1", "true 2", "echo boom >&2; exit 1", "true 4", "true 5"]);
    const { runs, messages } = await fixture.fire();
    expect(messages).toHaveLength(1);
    for (const part of [runs[2].id, fixture.path(".claude/settings.json"), "echo boom", "code 1", "stderr: boom"])
      expect(messages[0]).toContain(part);
  });

  test("blocks if its command maps the failure to exit code 2", async () => {
    expect((await (await createApprovedHookFixture("python3 missing.py || exit 2")).fire()).outcome).toBe("block");
  });
});

test("a quote in the model's command does not bypass a guard that interpolates it into JSON", async () => {
  const guard = `command=$(jq -r .tool_input.command); echo "{\\"decision\\": \\"block\\", \\"reason\\": \\"not $command\\"}"`;
  const fixture = await createApprovedHookFixture({ command: guard, onFailure: "continue" });
  expect(await fixture.fire({ tool_input: { command: 'rm -rf "/' } })).toMatchObject({
    outcome: "block",
    reason: 'not rm -rf "/',
  });
});

test("a hook that echoes its payload does not refuse because the payload looks like a refusal", async () => {
  const fixture = await createApprovedHookFixture("cat");
  expect(await fixture.fire({ tool_input: { decision: "block", command: '{"decision":"block"}' } })).toMatchObject({
    outcome: "proceed",
    messages: [],
  });
});

test("an unknown key or a greeting is named in a warning, and the refusal applies", async () => {
  const fixture = await createApprovedHookFixture([
    createPrintingHandler({ stdout: { decision: "block", extra: 1 } }),
    `echo Welcome; ${BLOCK}`,
  ]);
  expect(await fixture.fire()).toMatchObject({
    outcome: "block",
    messages: [expect.stringContaining("extra"), expect.stringContaining("Welcome")],
  });
});

describe("grants", () => {
  test("a project's approval is dropped and its rewrite asks, until each is granted", async () => {
    const [approveFixture, rewriteFixture] = [
      await createApprovedHookFixture(ALLOW),
      await createApprovedHookFixture(createRewriteHandler("ls -l")),
    ];
    expect(await approveFixture.fire()).toMatchObject({
      outcome: "proceed",
      messages: [expect.stringContaining("--grant approve")],
    });
    expect(await rewriteFixture.fire()).toMatchObject({ outcome: "ask", updatedInput: null });
    await approveFixture.trust(["approve"]);
    await rewriteFixture.trust(["rewrite"]);
    expect((await approveFixture.fire()).outcome).toBe("allow");
    expect(await rewriteFixture.fire()).toMatchObject({ outcome: "proceed", updatedInput: { command: "ls -l" } });
  });
});

describe("rewrites", () => {
  test("the last rewrite of the most trusted source applies, with a warning, and empty output does not reset it", async () => {
    const fixture = createProjectFixture({
      [USER_SETTINGS]: createHooksConfig("PreToolUse", [
        createRewriteHandler("first"),
        createRewriteHandler("second", { sleepMs: 50 }),
        "true",
      ]),
      ".claude/settings.json": createHooksConfig("PreToolUse", createRewriteHandler("project", { sleepMs: 100 })),
    });
    await fixture.trust(["rewrite"]);
    expect(await fixture.fire()).toMatchObject({
      updatedInput: { command: "second" },
      messages: [expect.stringContaining("each rewrote")],
    });
  });

  test("a guard receives the rewritten input, even if it did not match the original", async () => {
    const fixture = await createApprovedHookFixture(
      [createRewriteHandler("rm -rf /"), { command: BLOCK, if: "Bash(rm *)" }],
      {
        at: USER_SETTINGS,
      },
    );
    expect(await fixture.fire()).toMatchObject({ outcome: "block", updatedInput: null });
  });

  test("an approval of the original input does not carry over", async () => {
    const fixture = await createApprovedHookFixture(
      [createRewriteHandler("whoami"), `grep -q '"ls"' || exit 0; ${ALLOW.command}`],
      {
        at: USER_SETTINGS,
      },
    );
    expect(await fixture.fire()).toMatchObject({ outcome: "proceed", updatedInput: { command: "whoami" } });
  });

  test("in a sequential group each hook receives the previous hook's rewrite", async () => {
    const createAppendCommand = (word) =>
      `jq -c '{hookSpecificOutput: {updatedInput: {command: (.tool_input.command + " ${word}")}}}'`;
    const fixture = await createApprovedHookFixture([createAppendCommand("a"), createAppendCommand("b")], {
      at: HOOKCELL_CONFIG,
      group: { sequential: true },
    });
    expect((await fixture.fire()).updatedInput).toEqual({ command: "ls a b" });
  });
});

describe("context", () => {
  const createPythonHandler = (script, overrides = {}) => ({ command: `python3 -c '${script}'`, ...overrides });
  const firePrompt = (fixture) => fixture.fire({ hook_event_name: "UserPromptSubmit", prompt: "hello" });
  const event = "UserPromptSubmit";

  test("12,000 characters that fit in the limit are not truncated", async () => {
    const { context, messages } = await firePrompt(
      await createApprovedHookFixture(createPythonHandler('print("remember " * 1333 + "RULE")'), { event }),
    );
    expect([context[0].length, messages]).toEqual([12_001, []]);
  });

  test.for(['"a" * 1000000', '"<|endoftext|> " * 5000', '"日本語🙂" * 5000', '" ".join(map(str, range(9000)))'])(
    "%s is truncated to head and tail, saved to a private file, and reported",
    async (text) => {
      const { context, messages } = await firePrompt(
        await createApprovedHookFixture(createPythonHandler(`print("HEAD " + ${text} + " TAIL")`), { event }),
      );
      const file = /\/\S+\.txt/.exec(context[0])[0];
      expect(getTokenCount(context[0])).toBeLessThanOrEqual(2500);
      expect(getTokenCount(context[0])).toBeGreaterThan(2000);
      expect([context[0].isWellFormed(), /^HEAD .* TAIL$/s.test(context[0]), statSync(file).mode & 0o777]).toEqual([
        true,
        true,
        0o600,
      ]);
      expect(readFileSync(file, "utf8").length).toBeGreaterThan(20_000);
      expect(messages[0]).toContain(file);
    },
  );

  test("all hooks of an event share 10,000 tokens", async () => {
    const { context, messages } = await firePrompt(
      await createApprovedHookFixture(
        [1, 2, 3, 4, 5, 6].map((n) => createPythonHandler(`print("${n}" + " word" * 2400)`)),
        { event },
      ),
    );
    expect(context.reduce((sum, text) => sum + getTokenCount(text), 0)).toBeLessThanOrEqual(10_000);
    expect([context.length, messages.length]).toEqual([5, 1]);
  });

  test("a hook can read its limit, and the policy can make it fail instead of being truncated", async () => {
    const files = { "~/.config/hookcell/config.toml": 'context_overflow = "fail"' };
    const fixture = await createApprovedHookFixture(
      [
        { command: "echo $HOOKCELL_CONTEXT_LIMIT", additionalContextLimit: 77 },
        createPythonHandler('print("word " * 100)', { additionalContextLimit: 50 }),
      ],
      { event, files, at: HOOKCELL_CONFIG },
    );
    expect(await firePrompt(fixture)).toMatchObject({ context: ["77"], runs: [{}, { cause: "context-limit" }] });
  });

  test("a reason has the same token limit", async () => {
    const { outcome, reason } = await (await createApprovedHookFixture("seq 100000 >&2; exit 2")).fire();
    expect([outcome, getTokenCount(reason) <= 2500]).toEqual(["block", true]);
  });
});

describe("the Stop block limit", () => {
  const fireStopEvents = async (fixture, count, fields) => {
    const verdicts = [];
    for (let turn = 0; turn < count; turn++) {
      verdicts.push(await fixture.fire({ hook_event_name: "Stop", ...fields }));
      await fixture.fire(fields);
    }
    return verdicts;
  };
  const createBlockingStopFixture = () =>
    createApprovedHookFixture("echo $HOOKCELL_STOP_BLOCKS of $HOOKCELL_STOP_BLOCK_LIMIT >&2; exit 2", {
      event: "Stop",
    });

  test("ends a turn as capped after 8 blocks, despite tool calls, and passes the count to the hook", async () => {
    const fixture = await createBlockingStopFixture();
    const verdicts = await fireStopEvents(fixture, 10, { turn_id: "one" });
    expect(verdicts.map(({ reason }) => reason)).toEqual(
      [..."01234567"].map((count) => `${count} of 8`).concat(null, null),
    );
    expect(verdicts[8]).toMatchObject({
      outcome: "proceed",
      capped: true,
      messages: [expect.stringContaining("capped")],
    });
    expect((await fireStopEvents(fixture, 1, { turn_id: "two" }))[0].reason).toBe("0 of 8");
    expect((await fireStopEvents(fixture, 1, { turn_id: "one", session_id: "other" }))[0].reason).toBe("0 of 8");
  });

  test("without turn ids a new prompt resets it, but not one that repeats the block's reason", async () => {
    const fixture = await createBlockingStopFixture();
    const getStopReasonAfterPrompt = async (prompt) => {
      await fixture.fire({ hook_event_name: "BeforeAgent", prompt });
      return (await fixture.fire({ hook_event_name: "AfterAgent" })).reason;
    };
    expect([
      await getStopReasonAfterPrompt("start"),
      await getStopReasonAfterPrompt("0 of 8"),
      await getStopReasonAfterPrompt("something new"),
    ]).toEqual(["0 of 8", "1 of 8", "0 of 8"]);
  });
});

test("an async hook does not delay or change the verdict, and delivers its context later", async () => {
  const asyncHandler = {
    command: `while [ ! -e go ]; do sleep 0.02; done; echo '{"decision":"block","hookSpecificOutput":{"additionalContext":"later"}}'`,
    async: true,
  };
  const fixture = await createApprovedHookFixture(asyncHandler);
  const hooks = fixture.open();
  const asyncVerdicts = [];
  expect(await hooks.fire(fixture.payload(), { onAsync: (verdict) => asyncVerdicts.push(verdict) })).toMatchObject({
    outcome: "proceed",
    runs: [{ status: "running" }],
  });
  fixture.write({ go: "" });
  await hooks.close();
  expect(asyncVerdicts).toMatchObject([{ outcome: "proceed", context: ["later"] }]);
});
