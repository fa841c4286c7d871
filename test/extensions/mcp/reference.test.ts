import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createTestEnvironment } from "../../support/environment.ts";
import { listSentImages } from "../../support/images.ts";
import { createMcpCall, createMcpHost, REFERENCE_SERVER_PATH } from "./support.ts";

async function startHttpServer() {
  const execArgv = ["--require", join(import.meta.dirname, "loopback.cjs")];
  const child = fork(REFERENCE_SERVER_PATH, ["streamableHttp"], {
    execArgv,
    env: {},
    stdio: ["ignore", "pipe", "ignore", "ipc"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  let stdout = "";
  child.stdout.on("data", (chunk) => (stdout += chunk));
  const [port] = await once(child, "message");
  return { server: { url: `http://127.0.0.1:${port}/mcp` }, child, getStdout: () => stdout };
}

const createStdioServer = async () => ({
  server: { command: process.execPath, args: [REFERENCE_SERVER_PATH, "stdio"] },
});

test.each([
  ["stdio", createStdioServer],
  ["streamable HTTP", startHttpServer],
])("the reference server's tools work over %s, from the user's config", async (_name, setUpServer) => {
  const { server, getStdout } = await setUpServer();
  const fixture = createTestEnvironment();
  fixture.write({ "~/.config/hookcell/hooks.json": { mcpServers: { ref: server } } });
  const host = createMcpHost(
    [
      {
        calls: [
          createMcpCall("ref__echo", { message: "héllo ✓" }),
          createMcpCall("ref__get-sum", { a: 2, b: 40 }),
          createMcpCall("ref__get-sum", { a: "two" }),
          createMcpCall("ref__get-tiny-image"),
          createMcpCall("ref__get-structured-content", { location: "Chicago" }),
          createMcpCall("ref__get-resource-links", { count: 1 }),
          createMcpCall("ref__get-resource-reference", { resourceId: -1 }),
        ],
      },
      "Done.",
    ],
    { fixture },
  );
  const { thread, status } = await host.run();

  expect(status).toBe("completed");
  expect(host.getResults()).toEqual([
    "Echo: héllo ✓",
    "The sum of 2 and 40 is 42.",
    "bad-input",
    expect.stringContaining("image"),
    expect.stringContaining('"temperature"'),
    expect.stringContaining("[resource demo://"),
    "mcp-tool-error",
  ]);
  expect(listSentImages(host.model.requests[1])).toEqual([expect.stringMatching(/^iVBORw0KGgo/)]);
  expect(host.model.requests[0].text).toMatch(/"ref" is ready, with \d+ tools named mcp__ref__\*\. The server says:/);
  // This tool requires task support, so it is omitted.
  expect(host.model.requests[1].tools).not.toContain("mcp__ref__simulate-research-query");
  expect(host.getStatuses()).toMatchObject([{ name: "ref", source: "user", state: "ready" }]);
  expect(host.getWarnings()).toEqual([]);
  await thread.close();
  if (getStdout) await expect.poll(getStdout).toContain("session termination request");
});

test("a remote server that dies during a call fails it at once, and not at its timeout", async () => {
  const { server, child, getStdout } = await startHttpServer();
  const countPosts = () => getStdout().split("POST").length;
  const host = createMcpHost(
    [
      () => {
        const before = countPosts();
        child.stdout.on("data", () => countPosts() > before && setTimeout(() => child.kill("SIGKILL"), 100));
        return createMcpCall("ref__trigger-long-running-operation", { duration: 600, steps: 1 });
      },
      "Done.",
    ],
    { servers: { ref: server } },
  );
  await host.run();
  expect(host.getResults()).toEqual(["mcp-unavailable"]);
  expect(host.getStatuses().at(-1)).toMatchObject({ state: "failed", error: { code: "mcp-unavailable" } });
});
