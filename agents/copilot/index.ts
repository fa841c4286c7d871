import { basename, dirname, join } from "node:path";
import type { AgentDefinition } from "../definition.ts";
import { type InstalledPlugin, type PluginSearchContext, toRecord } from "../plugins.ts";
import { capabilities } from "./capabilities.ts";
import { codec } from "./codec.ts";
import { mcpNaming } from "./mcp.ts";
import { nativeRules } from "./native-rules.ts";
import { outputRules } from "./output-rules.ts";
import { settings } from "./settings.ts";
import { trust } from "./trust.ts";

const CONFIG_ENTRIES = ["agents", "skills", "extensions"];
const CREDENTIAL_ENTRIES = ["config.json", "mcp-config.json", "mcp-oauth-config", "mcp-secrets"];

export const copilot: AgentDefinition = {
  testedVersion: "1.0.102",
  userDirectory: { defaultPath: ".copilot", variable: "COPILOT_HOME", variableReplaces: "directory" },
  locations: {
    managedDirectory: "/etc/github-copilot",
    managed: ["managed-settings.json", "policy.d/*.json"],
    // One invalid value makes Copilot CLI ignore a whole file, so the gateway has a file of its own.
    user: ["hooks/hookcell.json", "settings.json", "hooks/*.json"],
    projectDirectory: ".github",
    isProjectDirectoryShared: true,
    project: ["hooks/*.json", "copilot/settings.json", "copilot/settings.local.json"],
    foreignProjectFiles: [".claude/settings.json", ".claude/settings.local.json"],
    managedOnlyKey: "allowManagedHooksOnly",
  },
  protectedPaths: {
    userEntries: [
      ...[...CONFIG_ENTRIES, ...CREDENTIAL_ENTRIES],
      ...["installed-plugins", "lsp-config.json", "permissions-config.json", "pkg"],
    ],
    projectEntries: [...CONFIG_ENTRIES, "mcp.json", "lsp.json"],
    // Copilot CLI runs the copy of itself that it unpacks here.
    inHome: [".cache/copilot"],
    inProject: [],
  },
  credentialPaths: {
    userEntries: CREDENTIAL_ENTRIES,
    projectEntries: [],
    sensitiveEntries: ["session-state", "session-store.db", "installed-plugins", "plugin-data"],
  },
  pathVariables: {
    projectRoot: ["COPILOT_PROJECT_DIR"],
    workingDirectory: [],
    pluginRoot: ["COPILOT_PLUGIN_ROOT"],
    pluginData: ["COPILOT_PLUGIN_DATA"],
  },
  plugins: {
    manifest: ".github/plugin/plugin.json",
    manifestHooks: "replace",
    findHooksManifest(root, read) {
      const document = read(join(root, "plugin.json"));
      return document && { document, keyPath: ["hooks"] };
    },
    rootVariable: "COPILOT_PLUGIN_ROOT",
    readsDefaultDialect: false,
    metadataEntries: [],
    listEnabled: listEnabledPlugins,
  },
  codec,
  mcpNaming,
  settings,
  trust,
  capabilities,
  outputRules,
  nativeRules,
  payload: { formatToolResponse: (text) => text, lastMessageField: "last_assistant_message", optIns: [] },
  clients: [],
  sessionFiles: { pattern: "session-state/*/events.jsonl", readId: (path) => basename(dirname(path)) },
  installer: "settings-json",
};

function listEnabledPlugins({ userDirectory, read }: PluginSearchContext): InstalledPlugin[] {
  const records = [read(join(userDirectory, "config.json"))?.data.installedPlugins].flat().map(toRecord);
  return records.flatMap(({ name, marketplace, cache_path: root, enabled }) =>
    enabled !== false && typeof root === "string" ? { id: [name, marketplace].filter(Boolean).join("@"), root } : [],
  );
}
