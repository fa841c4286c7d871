import { basename } from "node:path";
import type { AgentDefinition } from "../definition.ts";
import { getToolPath, listResolvedPaths } from "../resolved-paths.ts";
import { capabilities } from "./capabilities.ts";
import { components } from "./components.ts";
import { cursor } from "./cursor.ts";
import { readHttpRules } from "./http-rules.ts";
import { DIRECTORIES_VARIABLE, MANIFEST } from "./local-plugins.ts";
import { nativeRules } from "./native-rules.ts";
import { outputRules } from "./output-rules.ts";
import { getOptionVariable, listEnabledPlugins, listLockExemptIds } from "./plugins.ts";
import { settings } from "./settings.ts";

const CONFIG_ENTRIES = ["settings.local.json", "hooks", "commands", "agents", "skills", "plugins"];

export const claude: AgentDefinition = {
  testedVersion: "2.1.361",
  userDirectory: { defaultPath: ".claude", variable: "CLAUDE_CONFIG_DIR", variableReplaces: "directory" },
  locations: {
    managedDirectory: "/etc/claude-code",
    managed: ["managed-settings.json", "managed-settings.d/*.json"],
    user: ["settings.json"],
    projectDirectory: ".claude",
    project: ["settings.json", "settings.local.json"],
    checkoutEntries: ["settings.local.json"],
    managedOnlyKey: "allowManagedHooksOnly",
  },
  protectedPaths: {
    userEntries: CONFIG_ENTRIES,
    projectEntries: CONFIG_ENTRIES,
    inHome: [".claude.json"],
    inProject: [".mcp.json"],
  },
  credentialPaths: { userEntries: [".credentials.json"], projectEntries: [], sensitiveEntries: [] },
  pathVariables: {
    projectRoot: ["CLAUDE_PROJECT_DIR"],
    workingDirectory: [],
    pluginRoot: ["CLAUDE_PLUGIN_ROOT"],
    pluginData: ["CLAUDE_PLUGIN_DATA"],
  },
  plugins: {
    manifest: MANIFEST,
    manifestHooks: "add",
    rootVariable: "CLAUDE_PLUGIN_ROOT",
    readsDefaultDialect: true,
    marketplace: {
      file: ".claude-plugin/marketplace.json",
      addCommand: "claude plugin marketplace add",
      installCommand: "claude plugin install",
    },
    // Every session adds a file to `.in_use`.
    metadataEntries: [".in_use", ".orphaned_at"],
    modsKey: "modules",
    getOptionVariable,
    listEnabled: listEnabledPlugins,
    listLockExemptIds,
  },
  components,
  launchFlags: {
    settings: "--settings",
    pluginDirectory: "--plugin-dir",
    pluginVariable: DIRECTORIES_VARIABLE,
  },
  readHttpRules,
  settings,
  capabilities,
  outputRules,
  nativeRules,
  payload: {
    formatToolResponse: (stdout) => ({ stdout, stderr: "", interrupted: false }),
    lastMessageField: "last_assistant_message",
    // `SESSION.jsonl` has `SESSION/subagents/agent-ID.jsonl`.
    getSubagentDirectory: (path) => (path.endsWith(".jsonl") ? path.replace(/\.jsonl$/, "/subagents") : undefined),
    optIns: [
      {
        field: "resolved_paths",
        handlerKey: "bindResolvedPaths",
        events: ["PreToolUse"],
        getValue({ payload }, { event, startDirectory, home }) {
          if (payload.resolved_paths && event.resolvedInput === event.payload.tool_input) return payload.resolved_paths;
          const path = getToolPath(payload, startDirectory, home);
          return path && listResolvedPaths(path);
        },
      },
    ],
  },
  clients: [cursor],
  sessionFiles: { pattern: "projects/*/*.jsonl", readId: (path) => basename(path, ".jsonl") },
  installer: "settings-json",
};
