import { expect, test } from "vitest";
import { createMcpAddon } from "../../../cli/serve/mcp.ts";
import { mcp } from "../../../extensions/mcp/index.ts";
import { createTestEnvironment } from "../../support/environment.ts";
import { startTestServer } from "../../support/serve.ts";
import { createMcpCall, createSmallServerConfig, startRemoteServer } from "./support.ts";

test("a client of serve approves calls, sees their results, and is told each server's state with a code", async () => {
  const fixture = createTestEnvironment();
  const { url } = await startRemoteServer(() => 401);
  fixture.write({ "~/.config/hookcell/hooks.json": { mcpServers: { s: createSmallServerConfig(), locked: { url } } } });
  const client = await startTestServer(
    [createMcpCall("s__version"), createMcpCall("s__read", { path: "none" }), "Done."],
    {
      fixture,
      extensions: [mcp],
      addons: [createMcpAddon],
      answers: { "mcpServer/elicitation/request": () => ({ action: "accept" }) },
    },
  );
  const threadId = await client.startThread();
  await client.runTurn(threadId);

  expect(client.getItems().filter(({ type }) => type === "mcpToolCall")).toMatchObject([
    { server: "s", tool: "version", result: { content: [{ text: "first" }] } },
    { tool: "read", status: "failed", errorCode: "mcp-tool-error" },
  ]);
  expect(
    client.getAllParams("mcpServer/startupStatus/updated").toSorted((a, b) => a.name.localeCompare(b.name)),
  ).toMatchObject([
    { threadId, name: "locked", status: "failed", errorCode: "mcp-auth", failureReason: "reauthenticationRequired" },
    { threadId, name: "s", status: "ready", error: null },
  ]);
});
