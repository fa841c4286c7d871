import { expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { createProjectFixture } from "../../support/hooks.ts";

// The expected values were computed by release 0.1.0. Approvals and policies store them, so they must never change.

const SCRIPT = "#!/bin/sh\nexit 2\n";
const EVERY_FIELD = {
  command: "sh",
  args: ["hooks/guard.sh", "é\u2028"],
  if: "Bash(git *)",
  shell: "bash",
  async: true,
  timeout: 1.5,
  onFailure: "block",
  statusMessage: "Checking",
  env: { LEVEL: "strict", A: "1" },
  additionalContextLimit: 10,
  grants: ["network", "env:LEVEL"],
  pin: ["rules/*.txt"],
};

test("a project hook that sets every field has the digest of format version 1", async () => {
  const fixture = createProjectFixture({
    ".hookcell/hooks.json": createHooksConfig("PreToolUse", EVERY_FIELD, { matcher: "Bash", sequential: true }),
    "hooks/guard.sh": SCRIPT,
    "rules/deny.txt": "rm\n",
  });
  expect((await fixture.list()).hooks[0].digest).toBe(
    "sha256:10774a9b95e7f0ee881ba70cc81723084c1e0380ffa54b72cf3a407581a97650",
  );
});

test("a user hook in each dialect has the id and digest of format version 1", async () => {
  const handler = { command: "~/hooks/guard.sh", timeout: 5000 };
  const fixture = createProjectFixture({
    "~/.codex/hooks.json": createHooksConfig("PreToolUse", handler),
    "~/.claude/settings.json": createHooksConfig("Stop", { command: "python3 ~/missing.py", asyncRewake: true }),
    "~/.gemini/settings.json": createHooksConfig("BeforeTool", handler, { matcher: "write_file" }),
    "~/hooks/guard.sh": SCRIPT,
  });
  expect((await fixture.list()).hooks.map(({ id, digest }) => `${id} ${digest}`)).toEqual([
    "74fba4d12976 sha256:9165c8af3c147da63249797f84f19901bf3882e08c714b4bdf259f8d534819d5",
    "16f8a67c519b sha256:741c86f9ab54ce1e8fb7fa928c2a53a1c76ee90bb9c15d885a4ec4acb891170f",
    "1e1c396fdcc6 sha256:13a218e278ed9dd19d8406799b9db70372edb79bd6e142b7afb89ba022cb6cba",
  ]);
});

test("a plugin's hook and MCP server have the id and digest of format version 1", async () => {
  const fixture = createProjectFixture({
    "~/demo/.claude-plugin/plugin.json": { name: "demo" },
    "~/demo/hooks/hooks.json": createHooksConfig("PreToolUse", "${CLAUDE_PLUGIN_ROOT}/guard.sh"),
    "~/demo/.mcp.json": { mcpServers: { notes: { command: "node", args: ["${CLAUDE_PLUGIN_ROOT}/server.js"] } } },
    "~/demo/guard.sh": SCRIPT,
    "~/demo/server.js": "",
  });
  const { hooks, servers } = await fixture.list({ plugins: [fixture.path("~/demo")] });
  expect([...hooks, ...servers].map(({ id, digest }) => `${id} ${digest}`)).toEqual([
    "6f26fb771c39 sha256:9661d7359a769a4fb476e0717b6b17d0a88691ac8cb5e2e19856419dd324aa9c",
    "8fbc85c1a5d1 sha256:ecc695d536f85d1145641671c10ded741b24e3b2b962c94aacdbd26d0b1ced61",
  ]);
});
