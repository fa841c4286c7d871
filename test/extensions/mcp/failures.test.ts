import { expect, test } from "vitest";
import {
  createMcpCall,
  createMcpHost,
  createSmallServerConfig,
  declareUserServers,
  isRunning,
  startRemoteServer,
} from "./support.ts";

test("each server that fails to start reports a typed error without secrets, and other servers still work", async () => {
  const { url } = await startRemoteServer(({ authorization }) => (authorization === "Bearer right" ? undefined : 401));
  const fixture = declareUserServers({
    good: { url, headers: { Authorization: "Bearer ${TOKEN}" } },
    wrong: { url, headers: { Authorization: "Bearer CANARY-SECRET" } },
    broken: { url, headers: { Authorization: "Bearer CANARY-SECRET\nmore" } },
    missing: { command: "no-such-program" },
    exits: { command: "sh", args: ["-c", "echo Set API_KEY first. >&2"] },
  });
  const host = createMcpHost([createMcpCall("good__hello"), "Done."], {
    fixture,
    env: { ...fixture.env, TOKEN: "right" },
    servers: { absent: { command: "no-such-program" } },
  });
  await host.run();

  expect(host.getResults()).toEqual(["hi"]);
  expect(Object.fromEntries(host.getStatuses().map(({ name, error }) => [name, error?.code]))).toEqual({
    good: undefined,
    wrong: "mcp-auth",
    broken: "mcp-unavailable",
    missing: "mcp-unavailable",
    exits: "mcp-unavailable",
    absent: "mcp-unavailable",
  });
  expect(host.getWarnings()).toHaveLength(5);
  expect(host.model.requests[0].text).toMatch(/"wrong" refused the credentials \(HTTP 401\).*\(mcp-auth\)/);
  expect(host.getEvents("notice").map(({ message }) => message)).toContain("exits: Set API_KEY first.");
  expect(JSON.stringify(host.events)).not.toContain("CANARY-SECRET");
});

test.each([
  [401, "mcp-auth"],
  [404, "mcp-unavailable"],
])("after HTTP %i a call fails as %s, is not sent again, and the next step has a new session", async (status, code) => {
  const errorStatuses = [status];
  const { url, methods } = await startRemoteServer((_headers, method) =>
    method === "tools/call" ? errorStatuses.pop() : undefined,
  );
  const host = createMcpHost([createMcpCall("r__hello"), createMcpCall("r__hello"), "Done."], {
    servers: { r: { url } },
  });
  await host.run();
  expect(host.getResults()).toEqual([code, "hi"]);
  expect(methods.filter((method) => /initialize$|call/.test(method))).toEqual([
    "initialize",
    "tools/call",
    "initialize",
    "tools/call",
  ]);
});

test("a server that crashes is started again, three times a turn at most, and the model never sees its log", async () => {
  const crash = createMcpCall("s__crash");
  const host = createMcpHost(
    [{ calls: [crash, createMcpCall("s__version")] }, crash, crash, "Done.", createMcpCall("s__version"), "Done."],
    {
      fixture: declareUserServers({ s: createSmallServerConfig() }),
    },
  );
  const { thread } = await host.run();
  expect(host.model.requests[3].tools).not.toContain("mcp__s__version");
  await thread.run("Again.");
  expect(host.getResults()).toEqual([...Array(4).fill("mcp-unavailable"), "first"]);
  expect(host.model.requests.at(-1).text).not.toContain("CANARY-SECRET");
  expect(host.getEvents("notice")[0].message).toContain("out of memory");
});

test("a timeout and an oversized response each fail one call, and later calls succeed", async () => {
  const host = createMcpHost(
    [
      createMcpCall("s__hang"),
      "Done.",
      createMcpCall("s__version"),
      createMcpCall("s__flood"),
      createMcpCall("s__version"),
      "Done.",
    ],
    {
      fixture: declareUserServers({ s: createSmallServerConfig() }),
      settings: { tool_timeout: 0.3 },
    },
  );
  const { thread } = await host.run();
  host.session.configure("mcp", { allow: ["mcp__*"] });
  await thread.run("Again.");
  expect(host.getResults()).toEqual(["mcp-timeout", "first", "mcp-unavailable", "first"]);
  expect(host.getToolCalls()[0].output).toContain("may have had its effect");
});

test("an interrupt cancels a call without restarting the server", async () => {
  const host = createMcpHost([createMcpCall("s__pid"), createMcpCall("s__hang"), createMcpCall("s__pid"), "Done."], {
    servers: { s: createSmallServerConfig() },
  });
  const thread = await host.session.startThread();
  const ended = thread.run("Go.");
  await expect.poll(() => host.getEvents("tool.started"), { timeout: 30_000 }).toHaveLength(2);
  await thread.interrupt();
  expect((await ended).status).toBe("interrupted");
  await thread.run("Again.");
  expect(host.getToolCalls()[2].output).toBe(host.getToolCalls()[0].output);
});

test("an unresponsive server times out, does not delay later turns, and is terminated with its thread", async () => {
  const fixture = declareUserServers({
    unresponsive: { command: "sh", args: ["-c", "echo $$ >> pids; exec sleep 600"] },
  });
  const host = createMcpHost(["Done.", "Done."], { fixture, settings: { startup_timeout: 0.2 } });
  const { thread } = await host.run();
  expect(host.getStatuses()).toMatchObject([{ state: "failed", error: { code: "mcp-timeout" } }]);
  host.session.configure("mcp", { startup_timeout: 300 });
  expect((await thread.run("Again.")).status).toBe("completed");
  const readPids = () => fixture.read("pids").trim().split("\n");
  await expect.poll(readPids, { timeout: 30_000 }).toHaveLength(2);
  await thread.close();
  expect(readPids().filter(isRunning)).toEqual([]);
});

test("a call to a tool that changed after the model saw it is not sent, and the next step has the new list", async () => {
  const host = createMcpHost(
    [
      { calls: [createMcpCall("s__mutate"), createMcpCall("s__version"), createMcpCall("s__env", { name: "NONE" })] },
      "Done.",
    ],
    {
      servers: { s: createSmallServerConfig() },
    },
  );
  await host.run();
  expect(host.getResults()).toEqual(["ok", "mcp-tool-changed", "unset"]);
  expect(host.model.requests.map(({ tools }) => tools.includes("mcp__s__added"))).toEqual([false, true]);
  expect(host.getStatuses().at(-1).tools).toContain("mcp__s__added");
});

test("a misspelt setting fails the turn and is named", async () => {
  const host = createMcpHost([], { settings: { alow: [] } });
  expect(await host.run()).toMatchObject({ status: "failed", reason: expect.stringContaining('unknown key "alow"') });
});
