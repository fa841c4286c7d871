import type { AgentDefinition } from "../definition.ts";
import { readHeaderField } from "../session-files.ts";
import { capabilities } from "./capabilities.ts";
import { nativeRules } from "./native-rules.ts";
import { outputRules } from "./output-rules.ts";
import { findHooksManifest, listEnabledPlugins } from "./plugins.ts";
import { profiles } from "./profiles.ts";
import { settings } from "./settings.ts";

export const codex: AgentDefinition = {
  testedVersion: "0.182.0",
  userDirectory: { defaultPath: ".codex", variable: "CODEX_HOME", variableReplaces: "directory" },
  locations: {
    managedDirectory: "/etc/codex",
    managed: ["requirements.toml", "hooks.json", "config.toml", "managed_config.toml"],
    user: ["hooks.json", "config.toml"],
    projectDirectory: ".codex",
    project: ["hooks.json", "config.toml"],
    managedOnlyKey: "allow_managed_hooks_only",
    profiles,
    readsMainCheckout: true,
    standaloneCommands: [{ key: "notify", event: "Stop" }],
  },
  protectedPaths: {
    userEntries: ["hooks", "rules", "skills", "plugins"],
    projectEntries: "all",
    inHome: [],
    inProject: [".agents"],
  },
  credentialPaths: { userEntries: ["auth.json"], projectEntries: [], sensitiveEntries: ["sessions"] },
  pathVariables: { projectRoot: [], workingDirectory: [], pluginRoot: ["PLUGIN_ROOT"], pluginData: ["PLUGIN_DATA"] },
  plugins: {
    manifest: ".codex-plugin/plugin.json",
    // A plugin for several agents writes `{}` to give Codex no hooks.
    manifestHooks: "replace",
    findHooksManifest,
    rootVariable: "CLAUDE_PLUGIN_ROOT",
    readsDefaultDialect: true,
    marketplace: {
      file: ".claude-plugin/marketplace.json",
      addCommand: "codex plugin marketplace add",
      installCommand: "codex plugin add",
    },
    metadataEntries: [],
    listEnabled: listEnabledPlugins,
  },
  settings,
  capabilities,
  outputRules,
  nativeRules,
  payload: {
    formatToolResponse: (text) => text,
    lastMessageField: "last_assistant_message",
    optIns: [
      {
        field: "workspace_roots",
        handlerKey: "includeWorkspaceRoots",
        events: ["PreToolUse", "PermissionRequest", "PostToolUse", "Stop", "SubagentStop"],
        getValue: ({ payload }, { event, startDirectory }) =>
          payload.workspace_roots ?? (event.name === "PermissionRequest" ? undefined : [startDirectory]),
      },
    ],
  },
  clients: [],
  sessionFiles: {
    pattern: "sessions/*/*/*/rollout-*.jsonl",
    // `source` is an object for a subagent, including Codex's internal ones.
    readId: (path) => readHeaderField(path, "source") && readHeaderField(path, "id"),
  },
  installer: "codex-app-server",
};
