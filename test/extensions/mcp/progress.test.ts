import { expect, onTestFinished, test, vi } from "vitest";
import { Connection } from "../../../extensions/mcp/connection.ts";

const TIMEOUT_MS = 60_000;

/** Never answers the tool `slow`. Any other call reports progress for the pending call of `slow`. */
const SERVER_SOURCE = `
  const sendMessage = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
  let progressToken;
  require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    if (method === "initialize")
      sendMessage({ id, result: { ...params, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } } });
    if (method !== "tools/call") return;
    if (params.name === "slow") return ({ progressToken } = params._meta);
    sendMessage({ method: "notifications/progress", params: { progressToken, progress: id } });
    sendMessage({ id, result: { content: [] } });
  });`;

test("each progress notification restarts a call's timeout", async () => {
  const connection = new Connection("s");
  onTestFinished(() => {
    vi.useRealTimers();
    return connection.close();
  });
  await connection.open({ command: process.execPath, args: ["-e", SERVER_SOURCE] }, { cwd: "/", env: {} }, TIMEOUT_MS);
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const callTool = (name) =>
    connection.callTool({ name, inputSchema: { type: "object" } }, {}, { timeout: TIMEOUT_MS, onProgress() {} });

  let errorCode;
  const slowCall = callTool("slow").catch(({ code }) => (errorCode = code));
  for (let count = 0; count < 3; count++) {
    await callTool("report");
    await vi.advanceTimersByTimeAsync(TIMEOUT_MS - 1);
  }
  expect(errorCode).toBeUndefined();
  vi.advanceTimersByTime(1);
  expect(await slowCall).toBe("mcp-timeout");
});
