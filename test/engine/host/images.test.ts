import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { COMPLETION_REPLIES, createGoalHost } from "../../support/goal.ts";
import { createExtension, createPrintCommand, createTestHost, createTool } from "../../support/host.ts";
import { createPng, listSentImages } from "../../support/images.ts";
import { startProviderHost } from "../../support/provider-host.ts";
import { startTestServer } from "../../support/serve.ts";

const PNG = createPng();
const BASE64 = PNG.toString("base64");
const DATA_URL = `data:image/png;base64,${BASE64}`;
const CALL = { tool: "screenshot", args: "{}" };

function createOptions(result = { text: "Captured.", images: [PNG] }) {
  const tool = createTool("screenshot", typeof result === "function" ? result : () => result);
  return { extensions: [createExtension("screen", { tools: () => [tool] })] };
}

test("an image reaches the model, and survives a resume and a fork", async () => {
  const first = createTestHost([CALL, "Seen."], createOptions());
  const { thread } = await first.run();
  expect(first.getToolCalls()[0].images).toEqual([{ mediaType: "image/png", width: 30, height: 20, base64: BASE64 }]);
  await first.session.close();

  const second = createTestHost(() => "Again.", { fixture: first.fixture });
  await (await second.session.resumeThread(thread.id)).run("More.");
  await (await second.session.forkThread(thread.id, { ephemeral: true })).run("More.");
  expect([first.model.requests[1], ...second.model.requests].map(listSentImages)).toEqual(Array(3).fill([BASE64]));
});

test("compaction describes an image to the summariser, and later requests omit it", async () => {
  const { run, model } = createTestHost([CALL, "Seen.", "A summary.", "Done."], createOptions());
  const { thread } = await run();
  await thread.compact();
  await thread.run("More.");
  expect(model.requests[2].text).toContain("Captured.\n[image/png, 30×20]");
  expect(model.requests.map(listSentImages)).toEqual([[], [BASE64], [], []]);
});

test.for([
  [true, 1],
  [false, 0],
])("an image counts towards the window only if it is sent (images: %s)", async ([images, compactionCount]) => {
  const { run } = createTestHost([CALL, "Done.", "Done."], {
    ...createOptions({ text: "Captured.", images: [createPng(1500, 1500)] }),
    limits: { contextWindow: 3000 },
    modelCapabilities: { images },
  });
  const { thread } = await run();
  expect(thread.history().filter(({ type }) => type === "compaction")).toHaveLength(compactionCount);
});

test("estimated usage counts an image by its pixels, not by its bytes", async () => {
  const paddedImage = Buffer.concat([createPng(1500, 1500), Buffer.alloc(1_000_000)]);
  const { run, getEvents } = createTestHost(
    [CALL, { text: "Done.", usage: { input: 0, output: 0 } }],
    createOptions({ text: "Captured.", images: [paddedImage] }),
  );
  await run();
  const { input } = getEvents("usage")[1].usage;
  expect(input).toBeGreaterThan(3000);
  expect(input).toBeLessThan(6000);
});

test("a goal is charged once for a tool's usage, and a count that is not a number is ignored", async () => {
  const runGoal = (usage) =>
    createGoalHost([CALL, ...COMPLETION_REPLIES], createOptions({ text: "", usage })).runGoal();
  const baseline = await runGoal(undefined);
  const charged = await runGoal({ input: 9, cachedInput: Number.NaN, output: 400 });
  expect(charged.tokensUsed - baseline.tokensUsed).toBe(409);
});

test("a text-only model gets a note, and the image is kept for a later model", async () => {
  const first = createTestHost([CALL, "Done."], { ...createOptions(), modelCapabilities: { images: false } });
  const { thread } = await first.run();
  expect(first.model.requests[1].text).toContain(
    "[image omitted (image/png, 30×20): this model does not accept images]",
  );
  await first.session.close();
  const second = createTestHost(["Seen."], { fixture: first.fixture });
  await (await second.session.resumeThread(thread.id)).run("Look.");
  expect([first.model.requests[1], second.model.requests[0]].map(listSentImages)).toEqual([[], [BASE64]]);
});

test("each invalid image is replaced by its reason, and the valid one is kept", async () => {
  const oversized = Buffer.concat([PNG, Buffer.alloc(4 * 2 ** 20)]);
  const images = [Buffer.from("<svg/>"), createPng(8001, 1), oversized, 7, `${BASE64}\n`];
  const { run, model, getToolCalls } = createTestHost([CALL, "Done."], createOptions({ text: "", images }));
  await run();
  expect(getToolCalls()[0].output.split("\n")).toEqual(
    ["not a PNG", "8001×1 pixels", `${oversized.length} bytes`, "type number"].map((text) =>
      expect.stringContaining(text),
    ),
  );
  expect(listSentImages(model.requests[1])).toEqual([BASE64]);
});

test("a result keeps its first 20 images, and a request has the latest 20", async () => {
  const images = Array.from({ length: 22 }, (_, index) => createPng(index + 1, 1).toString("base64"));
  const results = [images.slice(0, 21), images.slice(21)];
  const { run, model } = createTestHost(
    [CALL, CALL, "Done."],
    createOptions(() => ({ text: "Captured.", images: results.shift() })),
  );
  await run();
  expect(listSentImages(model.requests[2])).toEqual([...images.slice(1, 20), images[21]]);
  expect(model.requests[2].text).toMatch(/further images omitted.*\n.*1×1\): only the latest images are sent/);
});

test("after the provider rejects an image, the turn goes on and the image is not sent again", async () => {
  const rejection = { error: { kind: "invalid-request", message: "Could not process image" } };
  const { run, model, getWarnings } = createTestHost([CALL, rejection, "Done.", "Again."], createOptions());
  const { thread, status } = await run();
  await thread.run("More.");
  expect([status, getWarnings()]).toEqual(["completed", [expect.stringContaining("Could not process image")]]);
  expect(model.requests.map(listSentImages)).toEqual([[], [BASE64], [], []]);
});

test("a rejection that is not caused by an image fails the turn, and the image is still sent later", async () => {
  const rejection = { error: { kind: "invalid-request", message: "Unknown model" } };
  const { run, model } = createTestHost([CALL, rejection, rejection, "Done."], createOptions());
  const { thread, status } = await run();
  await thread.run("More.");
  expect([status, listSentImages(model.requests[3])]).toEqual(["failed", [BASE64]]);
});

test("a PostToolUse hook that withholds a result also withholds its images", async () => {
  const hooks = { PostToolUse: createPrintCommand({ decision: "block", reason: "Private." }) };
  const { run, model, events } = createTestHost([CALL, "Done."], { ...createOptions(), hooks });
  await run();
  expect(model.requests[1].text).toContain("withheld the result: Private.");
  expect(JSON.stringify([model.requests[1].options.prompt, events])).not.toContain(BASE64);
});

test.for([
  ["openai", ({ input }) => input.at(-1).output[1], { type: "input_image", image_url: DATA_URL }],
  ["anthropic", ({ messages }) => messages.at(-1).content[0].content[1].source, { type: "base64", data: BASE64 }],
  ["compatible", ({ messages }) => messages.at(-1), { role: "user", content: [{}, { image_url: { url: DATA_URL } }] }],
])("%s receives an image where its protocol allows one", async ([provider, selectImage, expected]) => {
  const options = { ...createOptions(), modelCapabilities: { images: true } };
  const { run, requests } = await startProviderHost(provider, [CALL, { text: "Seen." }], options);
  expect([(await run()).status, requests.length]).toEqual(["completed", 2]);
  expect(selectImage(requests[1].body)).toMatchObject(expected);
});

test("Read shows an image file to the model, and reads other files with an image's extension as text", async () => {
  const createReadCall = (file_path) => ({ tool: "Read", input: { file_path } });
  const host = createTestHost([createReadCall("logo.PNG"), createReadCall("pointer.png"), "Seen."]);
  writeFileSync(host.path("logo.PNG"), PNG);
  host.write({ "pointer.png": "version 1" });
  await host.run();
  expect([listSentImages(host.model.requests[2]), host.getToolCalls()[1].output]).toEqual([[BASE64], "version 1"]);
});

test("a client of serve can return an image from a dynamic tool, and gets it back in the item", async () => {
  const image = { type: "inputImage", imageUrl: DATA_URL };
  const remoteImage = { type: "inputImage", imageUrl: "https://example.invalid/a.png" };
  const client = await startTestServer([CALL, "Seen."], {
    answers: { "item/tool/call": () => ({ success: true, contentItems: [image, remoteImage] }) },
  });
  const dynamicTools = [{ type: "function", name: "screenshot", description: "", inputSchema: { type: "object" } }];
  const threadId = await client.startThread({ dynamicTools });
  await client.runTurn(threadId);
  const [{ items }] = await client.readTurns(threadId);
  expect(items[1].contentItems).toEqual([{ type: "inputText", text: expect.stringContaining("omitted") }, image]);
  expect(listSentImages(client.model.requests[1])).toEqual([BASE64]);
});
