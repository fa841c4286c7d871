import { once } from "node:events";
import { createServer } from "node:http";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { CLI, createHooksConfig, createTestEnvironment } from "../support/environment.ts";

const FIRE_ARGS = ["fire", "PreToolUse", "--command", "git push", "--plugin", "p"];

function createPluginFixture(script, files = {}) {
  const fixture = createTestEnvironment();
  fixture.write({
    "p/hooks/hooks.json": createHooksConfig("PreToolUse", 'sh "${CLAUDE_PLUGIN_ROOT}/g.sh"'),
    "p/g.sh": script,
    ...files,
  });
  return fixture;
}

async function fireWithExplain(fixture, options) {
  const { stdout } = await fixture.cli([...FIRE_ARGS, "--explain", "--json"], options);
  return JSON.parse(stdout);
}

test("--explain reports why each hook did or did not match", async () => {
  const createGroup = (matcher, command, fields) => ({ matcher, hooks: [{ command, ...fields }] });
  const hooks = {
    PreToolUse: [
      createGroup("Bash", "true"),
      createGroup("bash", "true"),
      createGroup("B.*", "true", { if: "Bash(rm *)" }),
    ],
    Stop: [createGroup("", "true")],
  };
  const { explain } = await fireWithExplain(createPluginFixture("", { "p/hooks/hooks.json": { hooks } }));
  expect(explain.map(({ matched, why }) => [matched, why])).toEqual([
    [true, 'Matcher "Bash" matches "Bash".'],
    [false, 'Matcher "bash" does not match "Bash". The matcher is an exact name, and is case-sensitive.'],
    [false, 'Matcher "B.*" matches "Bash", but the "if" condition Bash(rm *) is false.'],
    [false, "The hook is declared for Stop, not PreToolUse."],
  ]);
  expect(explain[0].sandbox).toEqual({ untraced: null, denied: [], variables: [], remedies: [] });
});

test.for(["127.0.0.1", "localhost"])(
  "a guard that lost its rules, a variable and %s gets them from the printed trust command",
  async (host) => {
    const server = createServer((_, response) => response.end("served")).listen(0, "127.0.0.1");
    onTestFinished(() => server.close());
    await once(server, "listening");
    const address = `${host}:${server.address().port}`;
    const script = `cd ~; name=".guard/my $(echo rules)"
    [ -f "$name" ] && found=$(cat "$name")
    page=$(curl -s http://${address}/); echo x > "$CLAUDE_PROJECT_DIR/note.txt"
    [ -z "$found" ] || { echo "$found $page \${#API_TOKEN} $(cat "$CLAUDE_PROJECT_DIR/note.txt") $API_TOKEN" >&2; exit 2; }`;
    const fixture = createPluginFixture(script, { "~/.guard/my rules": "ruled" });
    const env = { API_TOKEN: "fake-1234" };

    const { stdout } = await fixture.cli([...FIRE_ARGS, "--explain"], { env });
    expect(stdout).toMatch(/^ask/);
    expect(stdout).toMatch(
      new RegExp(
        `\n +read +~/.guard/my rules .*\n +write +note.txt .*\n +connect +${address} .*\n.* did not get: API_TOKEN\n`,
      ),
    );
    expect(stdout).not.toContain("fake-1234");

    const [, line] = /^ +hookcell (trust .*)$/m.exec(stdout);
    await execa("sh", ["-c", `node "$0" ${line} --yes`, CLI], {
      cwd: fixture.project,
      env: fixture.env,
      extendEnv: false,
    });
    const after = await fireWithExplain(fixture, { env });
    expect(after).toMatchObject({ outcome: "block", reason: "ruled served 9 x [masked API_TOKEN]" });
    expect(after.explain[0].sandbox).toEqual({ untraced: null, denied: [], variables: [], remedies: [] });
  },
);

test("keys and names with control characters are listed but omitted from the trust command", async () => {
  const unusualName = 'a", O_RDONLY) = 0\n\u001b[2J';
  const script = 'cat ~/.ssh/id_test .env "$HOME/$(cat odd)" ~/absent; python3 -c "import json"; git status; true';
  const fixture = createPluginFixture(script, {
    "~/.ssh/id_test": "fake",
    "~/.gitconfig": "",
    ".env": "A=1",
    odd: unusualName,
    [`~/${unusualName}`]: "",
  });
  const [{ id, sandbox }] = (await fireWithExplain(fixture)).explain;
  expect(sandbox.denied.map(({ target, grant }) => [target, grant])).toEqual([
    ["~/.ssh/id_test", null],
    [".env", "read:.env"],
    [`~/${unusualName}`, `read:~/${unusualName}`],
  ]);
  expect(sandbox.remedies).toEqual([`hookcell trust ${id} --plugin ${fixture.path("p")} --grant read:.env`]);
  const { stdout } = await fixture.cli([...FIRE_ARGS, "--explain"]);
  expect(stdout).toContain("= 0\\n\\u{1b}[2J");
});

test("an approval without its grant adds that grant to the trust command", async () => {
  const fixture = createPluginFixture(`echo '{"hookSpecificOutput":{"permissionDecision":"allow"}}'`);
  const [{ id, sandbox }] = (await fireWithExplain(fixture)).explain;
  expect(sandbox.remedies).toEqual([`hookcell trust ${id} --plugin ${fixture.path("p")} --grant approve`]);
});
