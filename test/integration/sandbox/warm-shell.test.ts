import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { createApprovedHookFixture, findProcesses, fireWarm, getComparableResult } from "../../support/hooks.ts";

const SCRIPT = '"$CLAUDE_PROJECT_DIR"/hooks/hook.sh';
const PRINT_STATE = 'echo "$0 $* $- $?" /proc/self/fd/* >&2; env | sort >&2; cat /dev/stdin >effect; nothing-here';

const COMMANDS = {
  "sh and a script": [`sh ${SCRIPT} one`, PRINT_STATE],
  "bash and a script": [`bash -eu ${SCRIPT} one`, `trap 'echo $LINENO "\${BASH_SOURCE[@]}" >&2' ERR\n${PRINT_STATE}`],
  "a script that names bash": [SCRIPT, `#!/usr/bin/env bash\n${PRINT_STATE}; bash -c 'echo child >&2'; exit 2`],
  "a script that succeeds": [`sh ${SCRIPT}`, `echo '{"systemMessage":"fine"}'`],
  "a script that a signal ends": [`sh ${SCRIPT}`, "kill -TERM $$"],
  "a script that writes to the start barrier's descriptor": [
    `sh ${SCRIPT}`,
    "(printf '\\0' >&3) 2>/dev/null; sleep 0.05; exit 2",
  ],
  "a pipeline on two lines": [`cat | sh ${SCRIPT}\nalso-missing`, PRINT_STATE],
  "a command with a comment and a trap": ["trap 'exit 2' EXIT; echo no >&2 # why", ""],
};

// Codex's hooks run in bash, and Claude Code's in sh.
describe.for([".claude/settings.json", ".codex/hooks.json"])("a warm shell and a cold one agree, in %s", (at) => {
  test.for(Object.keys(COMMANDS))("%s", async (name) => {
    const [command, script] = COMMANDS[name];
    const fixture = await createApprovedHookFixture(command, { at, files: { "hooks/hook.sh": script } });
    // Without a session, each verdict repeats its warnings.
    const noSession = { session_id: undefined };
    const cold = getComparableResult(fixture, await fixture.fire(noSession));
    const removeEffectFile = () => rmSync(fixture.path("effect"), { force: true });
    expect(
      getComparableResult(
        fixture,
        await fireWarm(fixture.open({ warm: true }), fixture.payload(noSession), removeEffectFile),
      ),
    ).toEqual(cold);
  });
});

test.for([
  { command: `bash ${SCRIPT}` },
  { command: `bash ${SCRIPT}`, env: { POSIXLY_CORRECT: "1" } },
  { command: `sh ${SCRIPT}` },
  { command: "printf x >>runs & wait" },
])("none of $command runs before its event, with $env", async (handler) => {
  const fixture = await createApprovedHookFixture(handler, {
    at: ".hookcell/hooks.json",
    files: { "hooks/hook.sh": "printf x >>runs" },
  });
  const hooks = fixture.open({ warm: true });
  let eventCount = 0;
  await fireWarm(hooks, fixture.payload(), () => eventCount++);
  await fireWarm(hooks, fixture.payload(), () => eventCount++);
  await hooks.close();
  expect(fixture.read("runs")).toBe("x".repeat(eventCount));
});

test("a hook that sets BASH_ENV is never prewarmed", async () => {
  const handler = { command: `bash ${SCRIPT}`, env: { BASH_ENV: "hooks/early.sh" } };
  const fixture = await createApprovedHookFixture(handler, {
    at: ".hookcell/hooks.json",
    files: { "hooks/hook.sh": "", "hooks/early.sh": "printf x >>runs" },
  });
  const hooks = fixture.open({ warm: true });
  await hooks.fire(fixture.payload());
  await sleep(300);
  expect([fixture.read("runs"), findProcesses(`${fixture.project}/hooks/`)]).toEqual(["x", []]);
});

test("a command that does not parse fails identically at every event", async () => {
  const hooks = (await createApprovedHookFixture("if then")).open({ warm: true });
  const payload = { hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: {} };
  const first = await hooks.fire(payload);
  await sleep(100);
  expect((await hooks.fire(payload)).runs[0].stderr).toBe(first.runs[0].stderr);
  expect(first.runs[0].stderr).toMatch(/syntax error/i);
});
