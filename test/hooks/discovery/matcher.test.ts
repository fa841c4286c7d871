import { expect, test } from "vitest";
import { matchesCondition } from "../../../hooks/discovery/condition.ts";
import { compileMatcher, getMatcherHint } from "../../../hooks/discovery/matcher.ts";

const TOOLS = ["Edit", "Write", "MultiEdit", "mcp__srv__find", "mcp__my-srv__find"];
const getMatchingTools = (pattern, dialect = "claude") =>
  TOOLS.filter((name) => compileMatcher(pattern, dialect).test({ names: [name], aliases: [] }));

test.for([
  ["mcp__srv", []],
  ["mcp__my-srv", []],
  ["mcp__srv__.*", ["mcp__srv__find"]],
  ["Edit, Write", ["Edit", "Write"]],
  ["Edit$", ["Edit", "MultiEdit"]],
  ["^(?!mcp)(?!Multi)", ["Edit", "Write"]],
])("%s matches %j", ([pattern, tools]) => {
  expect(getMatchingTools(pattern)).toEqual(tools);
  expect(getMatcherHint(pattern) !== undefined).toBe(tools.length === 0);
});

test("look-ahead is an error in Codex's dialect, and a plain name is a regex in Gemini's", () => {
  expect(compileMatcher("^(?!mcp)", "codex")).toHaveProperty("error");
  expect(getMatchingTools("Edit", "gemini")).toEqual(["Edit", "MultiEdit"]);
});

test("a regex with catastrophic backtracking counts as a match, except in Codex's dialect, which evaluates it", () => {
  const subject = { names: [`${"a".repeat(80)}!`], aliases: [] };
  expect(["claude", "codex"].map((dialect) => compileMatcher("^(a+)+$", dialect).test(subject))).toEqual([true, false]);
});

test.for([
  ["Bash(git push *)", { command: "git push origin" }, true],
  ["Bash(git push:*)", { command: "git push" }, true],
  ["Bash(git push *)", { command: "npm test && A=1 /usr/bin/git 'push' -f" }, true],
  ["Bash(git push *)", { command: "echo $(git push x)" }, true],
  ["Bash(git push *)", { command: "bash -c 'git push x'" }, true],
  ["Bash(git push *)", { command: "$tool push" }, true],
  ["Bash(git push *)", { command: "git status; echo git push x" }, false],
  ["Edit(*.ts)", { file_path: "/app/src/a.ts" }, true],
  ["Edit(src/**)", { file_path: "/app/src/deep/a.ts" }, true],
  ["Edit(~/.ssh/**)", { file_path: "/app/../home/.ssh/config" }, true],
  ["Edit(*.ts)", { file_path: "/app/a.py" }, false],
  ["Read(*.ts)", { file_path: "/app/a.ts" }, false],
])("the condition %s for %j evaluates to %s", ([rule, tool_input, expected]) => {
  const tool_name = tool_input.command ? "Bash" : "Write";
  expect(
    matchesCondition(
      rule,
      { payload: { tool_name, tool_input }, subject: { names: [tool_name], aliases: [] } },
      "/app",
      "/home",
    ),
  ).toBe(expected);
});
