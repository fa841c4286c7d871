import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { compileMatcher } from "../../../hooks/discovery/matcher.ts";
import { BLOCK, createApprovedHookFixture } from "../../support/hooks.ts";

const TOOLS = ["Bash", "apply_patch", "mcp__my-srv__find"];

test.for([
  ["codex", "Bas|patch", []],
  ["codex", "Bas|my-tool", ["Bash"]],
  ["codex", "patch|a,b", ["apply_patch"]],
  ["codex", "mcp__my-srv", ["mcp__my-srv__find"]],
  ["codex", "(?ix) ^ bash | patch $ # comment", ["Bash", "apply_patch"]],
  ["codex", String.raw`\<Bash\>`, ["Bash"]],
  ["codex", "[A-Z&&[^C]]ash", TOOLS],
  ["codex", "Ba(?x: s h)", TOOLS],
  ["gemini", "x|", TOOLS],
])("in the dialect of %s, %s matches %j", ([dialect, pattern, expected]) => {
  expect(TOOLS.filter((name) => compileMatcher(pattern, dialect).test({ names: [name], aliases: [] }))).toEqual(
    expected,
  );
});

test("a Bash guard matches a Monitor call that has a command", async () => {
  const fixture = await createApprovedHookFixture({ command: BLOCK, if: "Bash(rm *)" }, { group: { matcher: "Bash" } });
  const hooks = fixture.open();
  const outcomes = [];
  for (const tool_input of [{ ws: {} }, { command: "rm x" }, { command: "ls" }])
    outcomes.push((await hooks.fire(fixture.payload({ tool_name: "Monitor", tool_input }))).outcome);
  expect(outcomes).toEqual(["proceed", "block", "proceed"]);
});

test.for([
  ["Read(secret/*)", "Read", { file_path: "link" }],
  ["Read(SECRET/**)", "Read", { file_path: "secret/keys/a" }],
  ["Read(keys)", "Read", { file_path: "secret/keys/a" }],
  ["Bash(git  push *)", "Bash", { command: "git push x" }],
  ["Bash(git push *)", "Bash", { command: "git $ACTION" }],
])("the rule %s matches %s with %j", async ([rule, tool_name, tool_input]) => {
  const fixture = await createApprovedHookFixture({ command: BLOCK, if: rule });
  symlinkSync("secret/keys/a", fixture.path("link"));
  expect((await fixture.fire({ tool_name, tool_input })).outcome).toBe("block");
});

test("a hook that runs on a presumed match cannot approve", async () => {
  const command = `echo '{"hookSpecificOutput":{"permissionDecision":"allow"}}'`;
  const fixture = await createApprovedHookFixture({ command, if: "Bash(ls *)" }, { at: "~/.claude/settings.json" });
  expect((await fixture.fire({ tool_input: { command: "ls $HOME" } })).outcome).toBe("allow");
  expect(await fixture.fire({ tool_input: { command: "rm $HOME" } })).toMatchObject({ outcome: "proceed", runs: [{}] });
});
