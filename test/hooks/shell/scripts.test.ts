import { describe, expect, test } from "vitest";
import { analyzeHookCommand } from "../../../hooks/trust/command-analysis.ts";

const analyzeCommand = (command, overrides = {}, inPlugin = true) =>
  analyzeHookCommand({ kind: "hook", handler: { type: "command", command, env: {}, ...overrides } }, inPlugin);
const listScriptPaths = (...args) => analyzeCommand(...args).scripts.map(({ path }) => path);

describe("a script is found, and nothing is left unpinned,", () => {
  test.each([
    ['node "${CLAUDE_PLUGIN_ROOT}/guard.js" --strict', "{plugin}/guard.js"],
    ["node ${extensionPath}${/}hooks${/}guard.js", "{plugin}/hooks/guard.js"],
    ["node '${PLUGIN_ROOT}/guard.js'", "{plugin}/guard.js"],
    ["node --import ./setup.mjs guard.mjs", "{project}/./setup.mjs", "{project}/guard.mjs"],
    ['bash "${CLAUDE_PLUGIN_ROOT:-.}/guard.sh"', "{plugin}/guard.sh"],
    ["bash -euo pipefail ~/.claude/hooks/guard.sh", "{home}/.claude/hooks/guard.sh"],
    ["/bin/sh /etc/agent/guard.sh", "/etc/agent/guard.sh"],
    ['"$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh', "{project}/.claude/hooks/guard.sh"],
    ["$GEMINI_PROJECT_DIR/.gemini/hooks/guard.sh", "{project}/.gemini/hooks/guard.sh"],
    ["./scripts/guard.sh", "{project}/./scripts/guard.sh"],
    ["/usr/bin/env python3 -u -X utf8 /home/author/guard.py", "/home/author/guard.py"],
    ['bash "$PLUGIN_ROOT/python.sh" "$PLUGIN_ROOT/guard.py"', "{plugin}/python.sh", "{plugin}/guard.py"],
    ['"$PLUGIN_ROOT/launch.cmd" greet', "{plugin}/launch.cmd"],
    ['python3 a.py 2>/dev/null || python3 "$HOME/a.py" || true', "{project}/a.py", "{home}/a.py"],
    ['cd "$PLUGIN_ROOT" && node lib/guard.js', "{plugin}/lib/guard.js"],
    ['D="$HOME/hooks"; [ -x "$D/guard" ] && exec "$D/guard"', "{home}/hooks/guard"],
    ["LEVEL=strict timeout 5 node guard.js", "{project}/guard.js"],
    ["sh -c 'python3 \"$CLAUDE_PROJECT_DIR/guard.py\"'", "{project}/guard.py"],
    ["# why\nif [[ -f guard.rb ]]; then\n  ruby guard.rb\nfi", "{project}/guard.rb"],
    ["jq -f rules.jq", "{project}/rules.jq"],
  ])("in %s", (command, ...expected) => {
    expect(listScriptPaths(command)).toEqual(expected);
    expect(analyzeCommand(command).unpinned).toEqual([]);
  });

  test("in a list of args, where no shell splits or expands it", () => {
    const { scripts, words } = analyzeCommand("node", { args: ["${CLAUDE_PLUGIN_ROOT}/my guard.js", "$HOME"] });
    expect(scripts).toMatchObject([{ path: "{plugin}/my guard.js", at: 1 }]);
    expect(words).toEqual(["node", "{plugin}/my guard.js", "$HOME"]);
  });
});

test.each([
  "jq -r .tool_input.command | grep -q sudo && exit 2",
  "echo 'Remember the tests.'",
  "node -e 'console.log(1)'",
])("a self-contained command names no script and leaves nothing unpinned: %s", (command) => {
  expect(analyzeCommand(command)).toMatchObject({ scripts: [], unpinned: [] });
});

test.each([
  ["uv run --with rich $CLAUDE_PROJECT_DIR/guard.py", ["{project}/guard.py"], "packages that uv"],
  ["uv run python3.12 guard.py", ["{project}/guard.py"], "packages that uv"],
  ['go run "$PLUGIN_ROOT/main.go"', ["{plugin}/main.go"], "packages that go"],
  ['python3 "$(git rev-parse --show-toplevel)/.codex/guard.py"', ["{repository}/.codex/guard.py"], "git (a program"],
  ['sh "$(git rev-parse --show-toplevel 2>/dev/null || pwd)/guard.sh"', ["{repository}/guard.sh"], "git (a program"],
  ["npx tsx guard.ts", ["{project}/guard.ts"], "npx (a program on PATH)"],
  ["npx some-guard@1.2.3", [], "npx (a program on PATH)"],
  ["npm run lint", [], "npm (a program on PATH)"],
  ["make check", [], "make (a program on PATH)"],
  ["python3 -m guard", ["{project}/guard.py", "{project}/guard/__main__.py"], "module guard"],
  ["node -e \"require(process.env.CLAUDE_PLUGIN_ROOT + '/boot.js')\" hooks/guard.js", [], "inline node code"],
  ['R=$(ls -d ~/plugins/*/ | head -1); node "$R/guard.js"', [], "computed at run time"],
  ['cd "$ELSEWHERE" && ./guard.sh', [], "computed at run time"],
  ['bash -c "$COMMAND"', [], "computed at run time"],
  ["echo 'unclosed", [], "does not parse"],
])("code that no approval can pin is labelled: %s", (command, expected, label) => {
  expect(listScriptPaths(command)).toEqual(expected);
  expect(analyzeCommand(command).unpinned.join("\n")).toContain(label);
});

test("outside a plugin, the plugin root variable expands to its default value", () => {
  expect(listScriptPaths('bash "${CLAUDE_PLUGIN_ROOT:-.}/guard.sh"', {}, false)).toEqual(["{project}/./guard.sh"]);
});

test.each([
  ["~/.venvs/hooks/bin/python guard.py", "{home}/.venvs/hooks/bin/python"],
  [".venv/bin/python guard.py", "{project}/.venv/bin/python"],
  ['export PATH="$HOME/node/bin:$PATH"; node guard.js', "{home}/node/bin/node"],
  ["PATH=$HOME/node/bin:$PATH node guard.js", "{home}/node/bin/node"],
])("an interpreter is distinguished from its script in %s", (command, program) => {
  expect(analyzeCommand(command).programs).toContain(program);
  expect(listScriptPaths(command)).toHaveLength(1);
});

test.each(["a.sh; b.sh", "node a.js < input", "X=1 node a.js", "node a.js | cat", 'node a.js "$(date)"'])(
  "a command that does more than start one program has no plain words: %s",
  (command) => expect(analyzeCommand(command).words).toBeUndefined(),
);
