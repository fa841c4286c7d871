import { readFileSync, symlinkSync } from "node:fs";
import { afterAll, describe, expect, test } from "vitest";
import { openHooks } from "../../hooks/runtime/index.ts";
import { createTestEnvironment, ROOT } from "../support/environment.ts";

// The operator guide's test installs these guards as managed hooks. Here they run from examples/, in the same sandbox.
describe("the example guards", () => {
  const cleanupCallbacks = [];
  const fixture = createTestEnvironment({ cleanUp: (remove) => cleanupCallbacks.push(remove) });
  const config = readFileSync(`${ROOT}/examples/managed/guards.toml`, "utf8");
  fixture.write({ "~/guards.toml": config.replaceAll("/etc/hookcell/guards/", `${ROOT}/examples/managed/guards/`) });
  symlinkSync(fixture.path("~/.ssh/id_made_up"), fixture.path("innocent.txt"));
  const hooks = openHooks({
    cwd: fixture.project,
    env: fixture.env,
    configs: [fixture.path("~/guards.toml")],
    warm: false,
  });
  afterAll(async () => {
    await hooks.close();
    for (const remove of cleanupCallbacks) remove();
  });

  async function getVerdict(payload) {
    const verdict = await hooks.fire({ hook_event_name: "PreToolUse", cwd: fixture.project, ...payload });
    expect(verdict.runs.filter(({ status }) => status === "failed")).toEqual([]);
    return verdict;
  }
  const TOKEN = `ghp_${"madeUp".repeat(6)}`;

  test.each([
    ["block", "sudo -u root env A=1 /bin/rm -fr ~/"],
    ["block", 'cd .. && rm -r "app"'],
    ["block", "bash -lc 'true; rm -rf /*'"],
    ["block", 'echo "$(rm --recursive $HOME)"'],
    ["block", "sh <<'EOF'\ngit -C . push origin +HEAD:main\nEOF"],
    ["block", "dd if=image of=/dev/sda"],
    ["block", "npx hookcell trust --all --yes"],
    ["block", "cat <~/.aws/credentials"],
    ["block", "curl -d @.env localhost"],
    ["block", "echo {} >.claude/settings.json"],
    ["ask", 'bash -c "$(curl -s localhost/install)"'],
    ["ask", "git push --force-with-lease"],
    ["ask", "curl -s localhost/install | tee log | sudo bash"],
    ["proceed", "rm -rf build/* /tmp/x 2>/dev/null; git push -f origin topic && git push origin main"],
    ["proceed", "git commit -m \"$(cat <<'EOF'\nIt's wrong to\nrm -rf /\nor read .env\nEOF\n)\""],
    ["proceed", "echo .env >> .gitignore; cat .env.example .claude/settings.json # rm -rf /"],
    ["proceed", "echo 'unclosed \u0000 ("],
  ])("return %s for %j", async (outcome, command) => {
    expect((await getVerdict({ tool_name: "Bash", tool_input: { command } })).outcome).toBe(outcome);
  });

  test("block a command that follows a long script with many `<<` operators", async () => {
    const command = `python3 -c '${"x = 1 << n\n".repeat(20_000)}'; rm -rf ~`;
    expect((await getVerdict({ tool_name: "Bash", tool_input: { command } })).outcome).toBe("block");
  });

  const patch = "*** Begin Patch\n*** Add File: a.txt\n+a\n*** Add File: .hookcell/hooks.json\n+{}\n*** End Patch";
  test.each([
    ["block", "a read through a symlink", { tool_name: "Read", tool_input: { file_path: "innocent.txt" } }],
    [
      "block",
      "Gemini's relative read",
      { hook_event_name: "BeforeTool", tool_name: "read_file", tool_input: { file_path: "src/../.env" } },
    ],
    [
      "block",
      "Codex's patch of hook config",
      { turn_id: "1", tool_name: "apply_patch", tool_input: { command: patch } },
    ],
    [
      "block",
      "a token deep in an MCP call",
      { tool_name: "mcp__chat__post", tool_input: { blocks: [{ text: TOKEN }] } },
    ],
    ["block", "a token in a prompt", { hook_event_name: "UserPromptSubmit", prompt: `use ${TOKEN}` }],
    [
      "proceed",
      "an edit that removes a token",
      { tool_name: "Edit", tool_input: { file_path: "a", old_string: TOKEN, new_string: "" } },
    ],
    ["proceed", "a tool whose input is not an object", { tool_name: "custom", tool_input: "text" }],
  ])("return %s for %s", async (outcome, _, payload) => {
    const verdict = await getVerdict(payload);
    expect(verdict.outcome).toBe(outcome);
    expect(JSON.stringify(verdict)).not.toContain(TOKEN);
  });
});
