import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { OPTIONAL_EXTENSIONS } from "../../cli/optional-extensions.ts";
import { groupExtensionSettings } from "../../policies/extensions.ts";
import { resolvePolicy } from "../../policies/policy.ts";
import { createTestEnvironment, ROOT } from "../support/environment.ts";
import { startProviderServer } from "../support/providers.ts";

const NAMES = Object.keys(OPTIONAL_EXTENSIONS);
const CONFIG_PATH = "~/.config/hookcell/config.toml";

const MODULE_LOGGER = `import { appendFileSync } from "node:fs";
import { registerHooks } from "node:module";
registerHooks({ load: (url, context, load) => (appendFileSync(process.env.MODULE_LOG, url + "\\n"), load(url, context)) });`;

const getModelFlags = ({ url }) => ["--model", "compatible/m", "--base-url", url];

/** Runs the unbundled CLI, in which each source file is a module. Returns the optional extensions that it loaded. */
async function listLoadedExtensions(args, enabled) {
  const { write, read, path, project, env } = createTestEnvironment();
  const config = NAMES.map((name) => `[extensions.${name}]\nenabled = ${enabled}\n`).join("");
  write({ "~/logger.mjs": MODULE_LOGGER, [CONFIG_PATH]: enabled === undefined ? "" : config });
  const server = await startProviderServer(() => ({ text: "Done." }));
  await execa(
    process.execPath,
    ["--import", path("~/logger.mjs"), join(ROOT, "cli/main.ts"), ...args, ...getModelFlags(server)],
    {
      cwd: project,
      env: { ...env, MODULE_LOG: path("~/modules.log") },
      extendEnv: false,
      input: "",
    },
  );
  return NAMES.filter((name) => read("~/modules.log").includes(join(ROOT, "extensions", name, "/")));
}

test.for([
  [["run", "Go."], undefined, []],
  [["run", "Go."], false, []],
  [["serve"], undefined, []],
  [["serve"], true, NAMES],
])("%j with enabled = %s loads %j", async ([args, enabled, expectedNames]) => {
  expect(await listLoadedExtensions(args, enabled)).toEqual(expectedNames);
});

test.for(NAMES)("%s is optional, and a managed enabled = false overrides the user's value", async (name) => {
  expect(await OPTIONAL_EXTENSIONS[name].load()).toMatchObject({ name, optional: true });
  const { settings } = resolvePolicy(
    [true, false].map((managed) => ({ file: "", managed, content: { extensions: { [name]: { enabled: !managed } } } })),
  );
  expect(groupExtensionSettings(settings)).toEqual({ [name]: { enabled: false } });
});

test.for(NAMES)("a user can turn %s off against a managed enabled = true, unless it is attribution", (name) => {
  const { settings } = resolvePolicy(
    [true, false].map((managed) => ({ file: "", managed, content: { extensions: { [name]: { enabled: managed } } } })),
  );
  expect(groupExtensionSettings(settings)[name].enabled).toBe(name === "attribution");
});

test.for(['enabled = "true"', "enable = true"])("%s is an error of run and of policy --check", async (line) => {
  const { cli, write, path } = createTestEnvironment();
  write({ [CONFIG_PATH]: `[extensions.attribution]\n${line}` });
  const results = [
    await cli(["run", "Go.", "--model", "openai/m"]),
    await cli(["policy", "--check", path(CONFIG_PATH)]),
  ];
  for (const { exitCode, stdout, stderr } of results)
    expect([exitCode, stdout + stderr]).toEqual([1, expect.stringMatching(/\[extensions\.attribution\].*"enabled?"/)]);
});

test.for([
  ["memories", "model", "gpt-5"],
  ["web-search", "model", "compatible/m"],
  ["image-generation", "model", "anthropic/m"],
  ["image-generation", "base_url", "localhost:8080"],
])("in [extensions.%s], %s = %j is an error before a thread starts", async ([name, key, value]) => {
  const { cli, write } = createTestEnvironment();
  write({ [CONFIG_PATH]: `[extensions.${name}]\nenabled = true\n${key} = "${value}"` });
  const { exitCode, stderr } = await cli(["run", "Go.", "--model", "openai/m"]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining(`[extensions.${name}] is not valid: "${key}"`)]);
});

test("run gives the attribution instructions, and retracts them on a resume with the extension off", async () => {
  const { cli, write } = createTestEnvironment();
  const server = await startProviderServer(() => ({ text: "Done." }));
  write({ [CONFIG_PATH]: "[extensions.attribution]\nenabled = true" });
  const { stderr } = await cli(["run", "Go.", ...getModelFlags(server)]);
  write({ [CONFIG_PATH]: "" });
  await cli(["run", "Again.", "--resume", /^Thread (\S+)/.exec(stderr)[1], ...getModelFlags(server)]);
  const [first, second] = server.requests.map(({ body }) => JSON.stringify(body.messages.at(-1)));
  expect(first).toContain("Assisted-by: hookcell");
  expect(second).toMatch(/attribution.*no longer apply/);
});
