import { expect, test } from "vitest";
import { mcp } from "../../../extensions/mcp/index.ts";
import { createTestEnvironment } from "../../support/environment.ts";
import { startHttpServer } from "../../support/http-server.ts";
import { createPng, listSentImages } from "../../support/images.ts";
import { startTestServer } from "../../support/serve.ts";
import { createMcpCall } from "./support.ts";

test("image blocks and embedded images reach the model and the client, and audio is omitted", async () => {
  const images = [createPng(1, 1), createPng(2, 2)].map((bytes) => bytes.toString("base64"));
  const content = [
    { type: "image", mimeType: "image/jpeg", data: images[0] },
    { type: "resource", resource: { uri: "demo://logo", mimeType: "image/png", blob: images[1] } },
    { type: "audio", mimeType: "audio/wav", data: "AAAA" },
  ];
  const { url } = await startHttpServer(({ body }) => {
    const { id, method, params } = JSON.parse(String(body) || "{}");
    if (id === undefined) return { status: method ? 202 : 405 };
    const result = {
      initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
      "tools/list": { tools: [{ name: "capture", inputSchema: { type: "object" } }] },
      "tools/call": { content },
    }[method];
    return { json: { jsonrpc: "2.0", id, result: result ?? {} } };
  });
  const fixture = createTestEnvironment();
  fixture.write({ "~/.config/hookcell/hooks.json": { mcpServers: { s: { url } } } });
  const options = { fixture, extensions: [mcp], settings: { mcp: { allow: ["mcp__*"] } } };
  const client = await startTestServer([createMcpCall("s__capture"), "Done."], options);
  await client.runTurn(await client.startThread());

  expect(listSentImages(client.model.requests[1])).toEqual(images);
  // The media type comes from the bytes, because providers reject a mismatch.
  expect(client.getItems().find(({ type }) => type === "mcpToolCall").result.content).toEqual([
    { type: "text", text: expect.stringMatching(/^\[resource demo:\/\/logo\]\n\[audio\/wav, left out/) },
    ...images.map((data) => ({ type: "image", mimeType: "image/png", data })),
  ]);
});
