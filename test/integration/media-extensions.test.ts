import { readdirSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { execa } from "execa";
import { expect, test } from "vitest";
import { CLI, createTestEnvironment } from "../support/environment.ts";
import { startHttpServer } from "../support/http-server.ts";
import { createPng } from "../support/images.ts";
import { startProviderServer } from "../support/providers.ts";
import { createRpcClient } from "../support/rpc.ts";
import { createCliRunner } from "../support/users.ts";

const CONFIG_PATH = "~/.config/hookcell/config.toml";
/** Padded to the size of a real generated image. */
const PNG = Buffer.concat([createPng(), Buffer.alloc(3 * 2 ** 20)]);
const DATA_URL = `data:image/png;base64,${PNG.toString("base64")}`;

const createCall = (tool, input) => ({ tool, args: JSON.stringify(input) });

/** Enables both extensions against one scripted service. The model searches, fetches two URLs and generates an image. */
async function createScenario() {
  const fixture = createTestEnvironment();
  const privateServer = await startHttpServer(() => ({ body: "secret" }));
  const service = await startHttpServer(({ path }) => {
    if (path.startsWith("/search")) return { json: { results: [{ url: `${service.url}/cats`, title: "Cats" }] } };
    if (path === "/cats") return { headers: { "content-type": "text/html" }, body: "<p>Cats <b>purr</b>.</p>" };
    return { json: { data: [{ b64_json: PNG.toString("base64") }] } };
  });
  fixture.write({
    [CONFIG_PATH]: `[extensions.web-search]
      enabled = true
      searxng_url = "${service.url}"
      allow = ["*"]
      allow_private = ["${service.host}"]
      [extensions.image-generation]
      enabled = true
      model = "compatible/painter"
      base_url = "${service.url}/v1"`,
  });
  const model = await startProviderServer([
    createCall("WebSearch", { query: "cats" }),
    createCall("WebFetch", { url: `${service.url}/cats` }),
    createCall("WebFetch", { url: privateServer.url }),
    createCall("GenerateImage", { prompt: "A cat." }),
    { text: "Done." },
    { text: "Again." },
  ]);
  return { ...fixture, model, privateServer, flags: ["--model", "compatible/gpt-4o", "--base-url", model.url] };
}

test("run searches, fetches and generates an image, which a resumed thread still shows to the model", async () => {
  const scenario = await createScenario();
  const { path, write, model, flags, privateServer } = scenario;
  const cli = createCliRunner("ordinary", scenario);
  const { exitCode, stderr } = await cli(["run", "Go.", ...flags]);
  expect(stderr).toMatch(/WebSearch cats\n {2}Cats.*Cats purr\..*private or reserved.*Saved .*\[image\/png, 30×20\]/s);
  expect([exitCode, privateServer.getConnectionCount()]).toEqual([0, 0]);
  expect(readFileSync(path(`generated-images/${readdirSync(path("generated-images"))[0]}`)).equals(PNG)).toBe(true);

  write({ [CONFIG_PATH]: "" });
  await cli(["run", "More.", "--resume", /^Thread (\S+)/.exec(stderr)[1], ...flags]);
  const { messages, tools } = model.requests[5].body;
  expect(JSON.stringify(messages)).toContain(DATA_URL);
  expect(JSON.stringify(tools)).not.toMatch(/WebSearch|GenerateImage/);
});

test("a client of serve gets the results, the image and the error's code", async () => {
  const { project, env, flags } = await createScenario();
  const child = execa(process.execPath, [CLI, "serve", ...flags], { cwd: project, env, extendEnv: false });
  const client = createRpcClient((text) => child.stdin.write(text));
  createInterface({ input: child.stdout }).on("line", client.receive);
  await client.initialize();
  const { status } = await client.runTurn(await client.startThread());
  child.stdin.end();
  await child;

  const items = client.getAllParams("item/completed").map(({ item }) => item);
  expect([status, items.filter(({ type }) => type === "dynamicToolCall")]).toMatchObject([
    "completed",
    [
      { namespace: "web-search", tool: "WebSearch", success: true },
      { tool: "WebFetch", contentItems: [{ text: expect.stringContaining("Cats purr.") }] },
      { tool: "WebFetch", success: false, errorCode: "fetch-private-address" },
      { namespace: "image-generation", contentItems: [{}, { type: "inputImage", imageUrl: DATA_URL }] },
    ],
  ]);
});

test("a provider without a search tool is a typed error, and the run completes", async () => {
  const { cli, write, flags } = await createScenario();
  write({ [CONFIG_PATH]: "[extensions.web-search]\nenabled = true" });
  const { exitCode, stdout } = await cli(["run", "Go.", "--json", ...flags]);
  expect([exitCode, stdout]).toEqual([0, expect.stringMatching(/"errorCode":"search-unavailable".*searxng_url/)]);
});

test.for([
  ["enabled = true", true],
  ['enabled = true\nsearxng_url = "http://localhost"', false],
  ["enabled = false", false],
])("with %j, report says that hooks cannot guard the provider's search: %s", async ([settings, isReported]) => {
  const { cli, write, read } = createTestEnvironment();
  write({ [CONFIG_PATH]: `[extensions.web-search]\n${settings}` });
  const { stdout } = await cli(["report", "--no-boundaries", "--out", "report.html"]);
  const outputs = [stdout, read("report.html"), (await cli(["report", "--no-boundaries", "--json"])).stdout];
  expect(outputs.map((text) => text.includes("cannot guard"))).toEqual(Array(3).fill(isReported));
});
