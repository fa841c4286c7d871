export const CONFIG = "~/.codex/config.toml";

export function appendConfig(fixture, text) {
  fixture.write({ [CONFIG]: `${fixture.read(CONFIG)}\n${text}\n` });
}

/** Writes `files` as a version of the plugin `NAME@market`, and enables the plugin. */
export function addPlugin(fixture, name, files, version = "1.0.0") {
  for (const [file, content] of Object.entries(files))
    fixture.write({ [`~/.codex/plugins/cache/market/${name}/${version}/${file}`]: content });
  const header = `[plugins."${name}@market"]`;
  if (!fixture.read(CONFIG).includes(header)) appendConfig(fixture, `${header}\nenabled = true`);
}

export const createPluginFiles = (name, hooks) => ({
  ".codex-plugin/plugin.json": { name },
  "hooks/hooks.json": { hooks },
});

const LIST_SCRIPT = `
const server = require("node:child_process").spawn("codex", ["app-server"], { stdio: ["pipe", "pipe", "ignore"] });
const sendRequest = (method, params) => server.stdin.write(JSON.stringify({ id: method, method, params }) + "\\n");
const state = JSON.parse(process.argv[1]);
sendRequest("initialize", { clientInfo: { name: "test", version: "1" } });
require("node:readline").createInterface({ input: server.stdout }).on("line", (line) => {
  const { id, result } = JSON.parse(line);
  if (id === "initialize") sendRequest("hooks/list", {});
  if (id === "config/batchWrite") server.stdin.end();
  if (id !== "hooks/list") return;
  const [{ hooks }] = result.data;
  console.log(JSON.stringify(hooks));
  const edits = hooks.filter(({ command }) => !command?.includes("hookcell-gateway")).map(({ key, currentHash }) => ({
    keyPath: "hooks.state." + JSON.stringify(key),
    value: { trusted_hash: currentHash, ...state },
    mergeStrategy: "replace",
  }));
  state ? sendRequest("config/batchWrite", { edits }) : server.stdin.end();
});`;

/** Resolves to Codex's own list of hooks. With `state`, then trusts each hook in Codex and adds those fields. */
export async function listCodexHooks(fixture, state = null) {
  const { stdout } = await fixture.run([process.execPath, "-e", LIST_SCRIPT, JSON.stringify(state)]);
  return JSON.parse(stdout);
}

export const trustInCodex = (fixture) => listCodexHooks(fixture, {});
