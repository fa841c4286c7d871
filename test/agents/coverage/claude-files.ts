import { DIALECTS } from "../../../schemas/dialects.ts";

export const USER_SETTINGS = "~/.claude/settings.json";
export const MANAGED_SETTINGS = "/etc/claude-code/managed-settings.json";

/** Project settings with which the mod answers every event. */
export const INTERCEPTING_PROJECT = {
  ".claude/settings.local.json": {
    hooks: Object.fromEntries(
      DIALECTS.claude.events.map((event) => [event, [{ hooks: [{ type: "command", command: "true" }] }]]),
    ),
  },
};

/** Merges `fields` into the JSON file `name`. */
export function updateJson(fixture, name, fields) {
  fixture.write({ [name]: { ...(fixture.exists(name) && JSON.parse(fixture.read(name))), ...fields } });
}

/** Writes and enables the plugin `NAME@market` as `claude plugin install` does, with `hooksFile` as its hooks.json. */
export function addPlugin(fixture, name, hooksFile, files = {}, settings = USER_SETTINGS) {
  const readJson = (file) => (fixture.exists(file) ? JSON.parse(fixture.read(file)) : {});
  const id = `${name}@market`;
  const root = `~/market/${name}`;
  const catalog = "~/market/.claude-plugin/marketplace.json";
  const installs = "~/.claude/plugins/installed_plugins.json";
  const source = { source: "directory", path: fixture.path("~/market") };
  const plugins = [
    ...(readJson(catalog).plugins ?? []).filter((plugin) => plugin.name !== name),
    { name, source: `./${name}` },
  ];
  const pluginFiles = { ".claude-plugin/plugin.json": { name }, "hooks/hooks.json": hooksFile, ...files };
  const installPath = `~/.claude/plugins/cache/market/${name}/1.0.0`;
  for (const [file, content] of Object.entries(pluginFiles))
    fixture.write({ [`${root}/${file}`]: content, [`${installPath}/${file}`]: content });
  fixture.write({
    [catalog]: { name: "market", owner: { name: "tests" }, plugins },
    "~/.claude/plugins/known_marketplaces.json": {
      market: { source, installLocation: source.path, lastUpdated: new Date().toISOString() },
    },
    [installs]: {
      version: 2,
      plugins: { ...readJson(installs).plugins, [id]: [{ scope: "user", installPath: fixture.path(installPath) }] },
    },
  });
  updateJson(fixture, settings, { enabledPlugins: { ...readJson(settings).enabledPlugins, [id]: true } });
}

export function getModId(fixture) {
  return JSON.parse(fixture.read(USER_SETTINGS)).prependPlugins[0];
}
