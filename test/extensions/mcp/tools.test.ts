import * as fc from "fast-check";
import { expect, test } from "vitest";
import { getToolPrefix, indexToolsByName } from "../../../extensions/mcp/names.ts";
import { createMcpCall, createMcpHost, createSmallServerConfig } from "./support.ts";

const createSearchCall = (query) => ({ tool: "ToolSearch", input: { query } });
const getMcpToolNames = ({ tools }) => tools.filter((name) => /^mcp__|ToolSearch/.test(name));
const extraToolNames = Array.from({ length: 60 }, (_, index) => `list_things_${index}`);

test("many tools are found by search, and those found survive compaction, resume and fork", async () => {
  const servers = { s: createSmallServerConfig("createPullRequest", ...extraToolNames) };
  const host = createMcpHost(
    [createSearchCall("open pull requests"), createMcpCall("s__createPullRequest"), "Done.", "A summary.", "Done."],
    {
      servers,
    },
  );
  const { thread } = await host.run();
  await thread.compact();
  await thread.run("Again.");
  await thread.close();
  const laterHost = createMcpHost(["Done.", "Done."], { servers, fixture: host.fixture });
  await (await laterHost.session.forkThread(thread.id)).run("Forked.");
  await (await laterHost.session.resumeThread(thread.id)).run("Resumed.");

  expect(getMcpToolNames(host.model.requests[0])).toEqual(["ToolSearch"]);
  expect(host.getResults()[1]).toBe("ran createPullRequest");
  for (const request of [host.model.requests[1], host.model.requests[4], ...laterHost.model.requests]) {
    expect(getMcpToolNames(request)).toEqual(["ToolSearch", "mcp__s__createPullRequest"]);
    expect(request.text.match(/"s" is ready, with 70 tools/g)).toHaveLength(1);
  }
});

test("the model gets at most max_tools tools, the most recently found", async () => {
  const host = createMcpHost(
    [createSearchCall("things"), createSearchCall("mcp__s__pid"), createSearchCall("zebra"), "Done."],
    {
      servers: { s: createSmallServerConfig(...extraToolNames) },
      settings: { max_tools: 2 },
    },
  );
  await host.run();
  expect(getMcpToolNames(host.model.requests[3])).toEqual(["ToolSearch", "mcp__s__pid", "mcp__s__list_things_0"]);
  expect(host.getResults()[2]).toContain("No tool matches");
});

test("sanitized names map to the right tool, and a server with a colliding or invalid prefix is skipped", async () => {
  const host = createMcpHost([({ tools }) => ({ calls: tools.slice(-3).map((tool) => ({ tool })) }), "Done."], {
    servers: {
      "my.server": createSmallServerConfig("a.b", "a_b", "x".repeat(100)),
      my__server: createSmallServerConfig(),
      服务器: createSmallServerConfig(),
    },
  });
  await host.run();
  expect(host.getResults()).toEqual(["ran a.b", "ran a_b", `ran ${"x".repeat(100)}`]);
  expect(host.getToolCalls()[1].name).toBe("mcp__my_server__a_b");
  expect(host.getWarnings()).toEqual([expect.stringContaining("another server's"), expect.stringContaining("ASCII")]);
});

test("every tool gets a unique name that providers accept and that starts with its server's prefix", async () => {
  const word = fc.string({ unit: fc.constantFrom("a", "_", ".", "é", "-", "b".repeat(20)), maxLength: 6 });
  const property = fc.property(word, fc.uniqueArray(word), (name, names) => {
    const prefix = getToolPrefix(name);
    fc.pre(prefix !== undefined);
    const toolNames = [...indexToolsByName({ name, tools: names.map((name) => ({ name })) }).keys()];
    expect(toolNames).toHaveLength(names.length);
    expect(prefix.indexOf("__", 5)).toBe(prefix.length - 2);
    for (const tool of toolNames) expect(tool.startsWith(prefix) && /^[\w-]{1,64}$/.test(tool)).toBe(true);
  });
  await fc.assert(property, { seed: 7 });
});
