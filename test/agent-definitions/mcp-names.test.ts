import { expect, test } from "vitest";
import { parseHookEvent } from "../../agents/event.ts";
import { listMcpNames, resolveMcpNames } from "../../agents/mcp-names.ts";
import { createTestEnvironment } from "../support/environment.ts";

const createServerFile = (name) => ({ mcpServers: { [name]: { command: "true" } } });

test.for([
  ["bash", {}, []],
  ["my-db-drop_table", {}, ["mcp__my-db__drop_table", "mcp__my__db-drop_table"]],
  ["db-drop-table", {}, ["mcp__db__drop-table", "mcp__db-drop__table"]],
  ["my.db/drop-table", {}, ["mcp__my_db__drop-table"]],
  ["github-mcp-server-get_file", {}, ["mcp__github-mcp-server__get_file"]],
  ["my-db-drop", { "~/.copilot/mcp-config.json": createServerFile("my.db") }, ["mcp__my_db__drop"]],
  ["db-drop-table", { ".mcp.json": createServerFile("db-drop") }, ["mcp__db-drop__table", "mcp__db__drop-table"]],
])("Copilot CLI's tool %s, with the files %j, has the names %j", ([toolName, files, expected]) => {
  const fixture = createTestEnvironment();
  fixture.write(files);
  const event = parseHookEvent({ sessionId: "s", cwd: fixture.project, toolName, toolArgs: {} }, "copilot");
  const resolved = resolveMcpNames(event, { copilot: fixture.path("~/.copilot") }, [fixture.project]);
  expect(listMcpNames(resolved)).toEqual(expected);
});
