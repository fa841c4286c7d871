import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { imageGeneration } from "../../extensions/image-generation/index.ts";
import { createTestEnvironment } from "../support/environment.ts";
import { createTestHost } from "../support/host.ts";
import { startHttpServer } from "../support/http-server.ts";
import { createPng, listSentImages } from "../support/images.ts";

const PNG = createPng();
const createReply = (image) => ({
  json: { data: [{ b64_json: image.toString("base64") }], usage: { input_tokens: 9, output_tokens: 400 } },
});

async function generateImage(input, { respond = () => createReply(PNG), settings, threadOptions, ...options } = {}) {
  const server = await startHttpServer(respond);
  const fixture = options.fixture ?? createTestEnvironment();
  const host = createTestHost([{ tool: "GenerateImage", input: { prompt: "A cat.", ...input } }, "Done."], {
    fixture,
    env: { ...fixture.env, OPENAI_API_KEY: "fake-openai-key" },
    extensions: [imageGeneration],
    settings: { "image-generation": { enabled: true, base_url: `${server.url}/v1`, ...settings } },
    ...options,
  });
  const { status } = await host.run("Go.", threadOptions);
  expect(status).toBe("completed");
  return { ...host, requests: server.requests, result: host.getToolCalls()[0] };
}

test("an image is generated, saved in the workspace, shown to the model and counted", async () => {
  const { requests, result, model, getEvents, path } = await generateImage({
    size: "1024x1024",
    transparent_background: true,
  });
  expect(requests).toMatchObject([
    { path: "/v1/images/generations", headers: { authorization: "Bearer fake-openai-key" } },
  ]);
  const expectedBody = { model: "gpt-image-2", prompt: "A cat.", size: "1024x1024", background: "transparent" };
  expect(JSON.parse(requests[0].body)).toMatchObject(expectedBody);
  const savedPath = path(`generated-images/${readdirSync(path("generated-images"))[0]}`);
  expect([result.output, readFileSync(savedPath)]).toEqual([`Saved ${savedPath}`, PNG]);
  expect(listSentImages(model.requests[1])).toEqual([PNG.toString("base64")]);
  expect(getEvents("extension")).toMatchObject([{ name: "generated", data: { path: savedPath, width: 30 } }]);
  expect(getEvents("usage")[1].usage).toMatchObject({ input: 9, output: 400 });
});

test("a compatible server edits a reference file, and gets no other provider's key", async () => {
  const fixture = createTestEnvironment();
  const reference = createPng(7, 7);
  writeFileSync(fixture.path("it's $(a) cat.png"), reference);
  const { requests, result } = await generateImage(
    { reference_paths: ["it's $(a) cat.png"] },
    { fixture, settings: { model: "compatible/flux", output_directory: "art/new" } },
  );
  expect([requests[0].path, requests[0].body.includes(reference)]).toEqual(["/v1/images/edits", true]);
  expect(JSON.stringify(requests[0].headers)).not.toContain("fake-openai-key");
  expect(result.output).toMatch(/art\/new\/image-\w{8}\.png$/);
});

test.for([
  ["notes.txt", "is not a PNG"],
  ["link.png", "not a file that the sandbox shows"],
])("the reference %s is not uploaded", async ([name, message]) => {
  const fixture = createTestEnvironment();
  fixture.write({ "notes.txt": "text" });
  writeFileSync(fixture.path("~/private.png"), PNG);
  symlinkSync(fixture.path("~/private.png"), fixture.path("link.png"));
  const { requests, result } = await generateImage({ reference_paths: [name] }, { fixture });
  expect([requests, result]).toMatchObject([
    [],
    { errorCode: "image-invalid", output: expect.stringContaining(message) },
  ]);
});

test("an output directory that links out of the workspace is refused before the request", async () => {
  const fixture = createTestEnvironment();
  symlinkSync(fixture.home, fixture.path("generated-images"));
  const { requests, result } = await generateImage({}, { fixture });
  expect([requests, result.errorCode]).toEqual([[], "image-not-saved"]);
});

test.for([
  ["tool-not-allowed", { threadOptions: { mode: "plan" } }],
  ["unknown-tool", { settings: { enabled: false } }],
  ["hook-refused", { hooks: { PreToolUse: "grep -q cat && exit 2" } }],
])("a call that is refused with %s sends and writes nothing", async ([errorCode, options]) => {
  const { requests, result, path } = await generateImage({}, options);
  expect([result.errorCode, requests, existsSync(path("generated-images"))]).toEqual([errorCode, [], false]);
});

const respondWithError = (status, code) => () => ({ status, json: { error: { code, message: "Refused." } } });

test.for([
  ["provider-usage-limit", { respond: respondWithError(429, "insufficient_quota") }],
  ["provider-refusal", { respond: respondWithError(400, "moderation_blocked") }],
  ["image-invalid", { respond: () => createReply(Buffer.from("<svg/>")) }],
  ["image-timeout", { respond: () => {}, settings: { timeout: 0.05 } }],
])("a failed service is the error %s, and no file is saved", async ([errorCode, options]) => {
  const { result, path } = await generateImage({}, options);
  expect([result.errorCode, readdirSync(path("generated-images"))]).toEqual([errorCode, []]);
});
