import { expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { createApprovedHookFixture, createProjectFixture } from "../../support/hooks.ts";

// Each `fixture.fire` opens a new `HookSession`, as a restarted daemon does.

test("the unapproved hooks of a file give one line in each session, across events", async () => {
  const { hooks } = createHooksConfig("PreToolUse", ["echo a", "echo b"]);
  const fixture = createProjectFixture({
    ".claude/settings.json": { hooks: { ...hooks, ...createHooksConfig("Stop", "echo c").hooks } },
  });
  const expected = [expect.stringMatching(/not approved.*hookcell trust \S+\/\.claude\/settings\.json$/)];
  expect((await fixture.fire()).messages).toEqual(expected);
  expect(await fixture.fire()).toMatchObject({ messages: [], runs: [{ cause: "untrusted" }, { cause: "untrusted" }] });
  expect((await fixture.fire({ hook_event_name: "Stop" })).messages).toEqual([]);
  expect((await fixture.fire({ session_id: "other" })).messages).toEqual(expected);
});

test("a disabled hook gives no warning", async () => {
  const fixture = await createApprovedHookFixture("true");
  await fixture.change("disable");
  expect(await fixture.fire()).toMatchObject({ messages: [], runs: [{ cause: "disabled" }] });
});

test("a repeated failure keeps its reason, and a hook's own message is repeated", async () => {
  const fixture = await createApprovedHookFixture(["exit 1", `echo '{"systemMessage":"checked"}'`]);
  const [first, second] = [await fixture.fire(), await fixture.fire()];
  expect(first).toMatchObject({ outcome: "ask", messages: [expect.stringContaining("failed"), "checked"] });
  expect(second).toMatchObject({ outcome: "ask", reason: first.reason, messages: ["checked"] });
});

test("an edit is reported once, and an edit after a new approval is reported again", async () => {
  const fixture = await createApprovedHookFixture(["sh hooks/a.sh", "sh hooks/a.sh b"], {
    files: { "hooks/a.sh": "true" },
  });
  for (const version of ["true 1", "true 22"]) {
    fixture.write({ "hooks/a.sh": version });
    expect((await fixture.fire()).messages).toEqual([expect.stringContaining("changed after approval")]);
    expect((await fixture.fire()).messages).toEqual([]);
    await fixture.trust();
  }
});
