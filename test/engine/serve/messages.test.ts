import { Readable } from "node:stream";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readLines } from "../../../engine/serve/lines.ts";
import { MESSAGE_BYTES } from "../../../engine/serve/rpc.ts";
import { startTestServer } from "../../support/serve.ts";

test("initialize comes first, and once", async () => {
  const app = await startTestServer([], { initialize: false });
  await expect(app.startThread()).rejects.toMatchObject({ code: -32600, data: { code: "not-initialized" } });
  expect((await app.initialize()).userAgent).toMatch(/^hookcell\//);
  await expect(app.initialize()).rejects.toThrow("Already initialized");
});

test.each([
  ["broken JSON", "{oops", null, -32700, "not JSON"],
  ["bytes that are not UTF-8", Buffer.from([0x22, 0xff, 0x22]), null, -32700, "UTF-8"],
  ["a batch", "[]", null, -32600, "must be object"],
  ["a method that is no string", '{"id":7,"method":5}', 7, -32600, '"method" must be string'],
  ["an id alone", '{"id":7}', 7, -32600, 'no "method"'],
  ["an unknown method", '{"id":0,"method":"constructor"}', 0, -32601, "thread/start"],
  ["missing params", '{"id":7,"method":"thread/read"}', 7, -32602, 'lacks "threadId"'],
  ["an unknown thread", '{"id":7,"method":"thread/resume","params":{"threadId":"../x"}}', 7, -32600, "no thread"],
  ["a line past the limit", Buffer.alloc(MESSAGE_BYTES + 1, "x"), null, -32600, "over the limit"],
])("%s gets an error, and the server continues", async (_, line, id, code, message) => {
  const app = await startTestServer(["Hello."]);
  app.write(line);
  app.write("\n");
  expect((await app.runTurn(await app.startThread())).status).toBe("completed");
  const errors = app.received.filter(({ error }) => error);
  expect(errors).toMatchObject([{ id, error: { code, message: expect.stringContaining(message) } }]);
});

test("a BOM, CRLF, blank lines, unsolicited responses and a last line without a newline are accepted", async () => {
  const app = await startTestServer();
  app.write('\ufeff{"id":1,"method":"thread/list"}\r\n\r\n{"id":99,"result":{}}\n{"method":"whatever"}\n');
  app.write('{"jsonrpc":"2.0","id":2,"method":"thread/list","params":null}');
  await app.disconnect();
  expect(app.received.slice(1).map(({ id, result }) => [id, result.data])).toEqual([
    [1, []],
    [2, []],
  ]);
});

test("lines do not depend on how the bytes arrive", async () => {
  const lines = fc.array(fc.string({ unit: fc.constantFrom("a", "é", "\u2028", "😀"), maxLength: 8 }));
  const property = fc.property(lines, fc.integer({ min: 1, max: 40 }), async (sent, size) => {
    const bytes = Buffer.from(sent.map((line) => `${line}\n`).join(""));
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
      bytes.subarray(n * size, (n + 1) * size),
    );
    const read = [];
    for await (const line of readLines(Readable.from(chunks), 12)) read.push(line?.toString() ?? null);
    expect(read).toEqual(sent.map((line) => (Buffer.byteLength(line) > 12 ? null : line)));
  });
  await fc.assert(property, { seed: 7, numRuns: 100 });
});

test("a client can opt out of notifications", async () => {
  const app = await startTestServer(["Hello."], { initialize: false });
  await app.initialize({ optOutNotificationMethods: ["item/agentMessage/delta"] });
  await app.runTurn(await app.startThread());
  expect(app.getAllParams("item/agentMessage/delta")).toEqual([]);
  expect(app.getItems().at(-1).text).toBe("Hello.");
});

test("an unsupported parameter is refused, and an ignored parameter is named in a warning", async () => {
  const app = await startTestServer();
  await expect(app.startThread({ approvalPolicy: "untrusted" })).rejects.toThrow('"untrusted" is not supported');
  expect((await app.call("thread/list")).data).toEqual([]);
  const threadId = await app.startThread({ model: "other", config: null, personality: "friendly" });
  expect((await app.waitForParams("warning")).message).toContain("ignores model, personality.");
  for (const params of [{ outputSchema: {} }, { cwd: app.home }, { input: [{ type: "image", url: "data:," }] }]) {
    await expect(app.startTurn(threadId, "Go.", params)).rejects.toMatchObject({ data: { code: "unsupported" } });
  }
  expect(app.model.requests).toEqual([]);
});
