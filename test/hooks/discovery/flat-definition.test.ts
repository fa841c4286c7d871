import { expect, test } from "vitest";
import { loadConfig } from "../../../hooks/discovery/config.ts";
import { flattenDefinition, restoreDefinition } from "../../../hooks/discovery/flat-definition.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { createProjectFixture } from "../../support/hooks.ts";

const FILES = {
  ".claude/settings.json": createHooksConfig(
    "PreToolUse",
    [
      { command: "sh", args: ["guard.sh"] },
      { type: "http", url: "http://127.0.0.1:1/" },
    ],
    { matcher: "Bash" },
  ),
  ".mcp.json": {
    mcpServers: {
      local: { command: "node", env: { B: "2", A: "1" } },
      remote: { url: "http://127.0.0.1:1/", headers: { Key: "${KEY}" } },
    },
  },
};

test("a command hook and both kinds of MCP server are restored from their stored format", () => {
  const { project, env } = createProjectFixture(FILES);
  const { declarations, servers } = loadConfig({ cwd: project, env }).discovery;
  const definitions = [declarations[0], ...servers].map(({ definition }) => definition);
  const restored = definitions.map((definition) =>
    restoreDefinition(JSON.parse(JSON.stringify(flattenDefinition(definition)))),
  );
  expect(restored).toEqual(definitions);
  expect(restored).toMatchObject([
    { kind: "hook", handler: { type: "command" } },
    { kind: "server", name: "local", transport: { type: "stdio" } },
    { kind: "server", name: "remote", transport: { type: "http" } },
  ]);
});
