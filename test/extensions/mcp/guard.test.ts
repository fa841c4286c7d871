import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { seed, TOOL_POLICY } from "../../../extensions/api/index.ts";
import { createHooksConfig, createTestEnvironment } from "../../support/environment.ts";
import { createPrintCommand } from "../../support/host.ts";
import { createMcpCall, createMcpHost, createSmallServerConfig, isRunning } from "./support.ts";

const servers = { s: createSmallServerConfig() };
const createWriteCall = (path) => createMcpCall("s__write", { path });

test("a hook blocks a matching MCP call, including in a subagent, and does not affect other tools", async () => {
  const fixture = createTestEnvironment();
  const guard = createHooksConfig("PreToolUse", "echo No writes. >&2; exit 2", { matcher: "mcp__s__wr.*" });
  fixture.write({ "~/.config/hookcell/hooks.json": guard });
  await fixture.cli(["trust", "--all", "--yes"]);
  const host = createMcpHost(
    [
      { calls: [createWriteCall("a"), createMcpCall("s__pid"), { tool: "Agent", input: { prompt: "Write b." } }] },
      { calls: [createWriteCall("b"), createMcpCall("s__pid")] },
      "Refused.",
      "Done.",
    ],
    { servers, fixture },
  );
  const { thread } = await host.run();
  const [first, pid, second, samePid] = host.getResults();
  expect([first, second, samePid]).toEqual(["hook-refused", "hook-refused", pid]);
  expect(existsSync(fixture.path("a")) || existsSync(fixture.path("b"))).toBe(false);
  expect(isRunning(pid)).toBe(true);
  await thread.close();
  expect(isRunning(pid)).toBe(false);
});

test("the server gets a hook's rewrite, and PostToolUse gets the server's own result and can withhold it", async () => {
  const updatedInput = { path: "b", text: "rewritten" };
  const host = createMcpHost([createWriteCall("a"), "Done."], {
    servers,
    hooks: {
      PreToolUse: createPrintCommand({ hookSpecificOutput: { permissionDecision: "allow", updatedInput } }),
      PostToolUse: "cat > seen.json; echo Private. >&2; exit 2",
    },
  });
  await host.run();
  expect([existsSync(host.path("a")), host.read("b")]).toEqual([false, "rewritten"]);
  expect(JSON.parse(host.read("seen.json"))).toMatchObject({
    tool_name: "mcp__s__write",
    tool_response: { content: [{ type: "text", text: "ok" }] },
  });
  expect(host.getToolCalls()[0].output).toContain("withheld the result: Private.");
});

test("every call needs approval unless the settings allow its tool", async () => {
  const requestedTools = [];
  const approve = ({ tool, input }) => requestedTools.push(tool) && input.path === "yes";
  const host = createMcpHost(
    [{ calls: [createMcpCall("s__version"), createWriteCall("yes"), createWriteCall("no")] }, "Done."],
    {
      servers,
      settings: { allow: ["mcp__s__version", "mcp__s__w", "mcp__other__*"] },
      approve,
    },
  );
  await host.run();
  expect(requestedTools).toEqual(["mcp__s__write", "mcp__s__write"]);
  expect(host.getResults()).toEqual(["first", "ok", "not-approved"]);
  expect(existsSync(host.path("no"))).toBe(false);
});

test("without an approval handler, the default settings deny a call and name the setting", async () => {
  const host = createMcpHost([createWriteCall("a"), "Done."], { servers, settings: { allow: undefined } });
  await host.run();
  expect(host.getToolCalls()).toMatchObject([
    { outcome: "denied", output: expect.stringContaining("[extensions.mcp]") },
  ]);
});

test("plan mode refuses a tool that is not marked read-only, and search hides what the tool policy denies", async () => {
  const host = createMcpHost([{ tool: "ToolSearch", input: { query: "write crash" } }, createWriteCall("a"), "Done."], {
    servers,
    settings: { max_tools: 3 },
  });
  await host.run("Go.", { mode: "plan", seeds: [seed(TOOL_POLICY, { deny: ["mcp__s__crash"] })] });
  expect(host.getResults()).toEqual(["mcp__s__write: Does write.", "tool-not-allowed"]);
});
