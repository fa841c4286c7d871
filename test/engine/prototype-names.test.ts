import { tool as defineSdkTool, jsonSchema } from "ai";
import { expect, test, vi } from "vitest";
import { guardTools } from "../../engine/ai/index.ts";
import { createMcpHost, createSmallServerConfig } from "../extensions/mcp/support.ts";
import { BLOCK, createApprovedHookFixture } from "../support/hooks.ts";
import { createExtension, createTestHost, createTool } from "../support/host.ts";
import { startTestServer } from "../support/serve.ts";

const NAMES = ["constructor", "__proto__", "toString"];

test.each(NAMES)("guardTools matches a tool named %s by that name", async (name) => {
  const fixture = await createApprovedHookFixture(BLOCK, { group: { matcher: name } });
  const execute = vi.fn();
  const guard = guardTools(
    { [name]: defineSdkTool({ inputSchema: jsonSchema({}), execute }) },
    { hooks: fixture.open(), names: {} },
  );
  await expect(guard.tools[name].execute({}, { toolCallId: "1", messages: [] })).rejects.toThrow("refused");
  expect(execute).not.toHaveBeenCalled();
});

test("an extension named constructor has no settings until it is given some", async () => {
  const received = [];
  const setup = (host) => ({ turnStart: ({ settings }) => received.push(settings, host.settings()) });
  const host = createTestHost(() => "Done.", { extensions: [createExtension("constructor", setup)] });
  await host.run();
  host.session.configure("constructor", 1);
  await host.run();
  expect(received).toEqual([undefined, undefined, 1, 1]);
});

test("a tool's schema does not take an inherited property for an argument", async () => {
  const tools = [
    createTool("optional", undefined, {
      inputSchema: { type: "object", properties: { constructor: { type: "string" } } },
    }),
    createTool("required", undefined, { inputSchema: { type: "object", required: ["toString"] } }),
  ];
  const host = createTestHost([{ tool: "optional" }, { tool: "required" }, "Done."], {
    extensions: [createExtension("tools", { tools: () => tools })],
  });
  await host.run();
  expect(host.getToolCalls().map(({ outcome }) => outcome)).toEqual(["completed", "invalid"]);
});

test("an MCP server may be named __proto__ or constructor", async () => {
  const servers = { ["__proto__"]: createSmallServerConfig(), constructor: createSmallServerConfig() };
  const host = createMcpHost([{ tool: "mcp__proto__version" }, { tool: "mcp__constructor__version" }, "Done."], {
    servers,
  });
  await host.run();
  expect(host.getResults()).toEqual(["first", "first"]);
});

test.each(NAMES)("serve knows no method or tool named %s", async (name) => {
  const app = await startTestServer([{ tool: name }, "Done."]);
  await expect(app.call(name, {})).rejects.toMatchObject({ code: -32601 });
  await app.runTurn(await app.startThread());
  expect(app.getToolCalls()).toMatchObject([{ errorCode: "unknown-tool" }]);
});
