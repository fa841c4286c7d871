import { basename } from "node:path";
import type { AgentDefinition } from "../definition.ts";
import { listSubdirectories } from "../plugins.ts";
import { capabilities } from "./capabilities.ts";
import { codec } from "./codec.ts";
import { nativeRules } from "./native-rules.ts";
import { outputRules } from "./output-rules.ts";
import { settings } from "./settings.ts";
import { systemSettings } from "./system-settings.ts";
import { trust } from "./trust.ts";

const CONFIG_ENTRIES = [".env", "hooks", "commands", "agents", "skills", "extensions"];

export const qwen: AgentDefinition = {
  testedVersion: "0.35.1",
  userDirectory: { defaultPath: ".qwen", variable: "QWEN_HOME", variableReplaces: "directory" },
  locations: {
    managedDirectory: "/etc/qwen-code",
    managed: ["system-defaults.json", "settings.json"],
    user: ["settings.json"],
    projectDirectory: ".qwen",
    project: ["settings.json"],
  },
  protectedPaths: {
    userEntries: [
      ...CONFIG_ENTRIES,
      "extension-store",
      "trustedFolders.json",
      "hookApprovals.json",
      "mcpApprovals.json",
    ],
    projectEntries: CONFIG_ENTRIES,
    inHome: [],
    inProject: [],
  },
  credentialPaths: {
    userEntries: ["oauth_creds.json", "mcp-oauth-tokens.json", "oauth-sessions.json", ".env"],
    projectEntries: [".env"],
    sensitiveEntries: [],
  },
  pathVariables: { projectRoot: ["QWEN_PROJECT_DIR"], workingDirectory: [], pluginRoot: [], pluginData: [] },
  plugins: {
    manifest: "qwen-extension.json",
    manifestHooks: "replace",
    rootVariable: "CLAUDE_PLUGIN_ROOT",
    readsDefaultDialect: false,
    metadataEntries: [".qwen-extension-install.json"],
    listEnabled: (context) => listSubdirectories(context, "extensions").map((root) => ({ id: basename(root), root })),
  },
  codec,
  settings,
  systemSettings,
  trust,
  capabilities,
  outputRules,
  nativeRules,
  payload: {
    formatToolResponse: (llmContent) => ({ llmContent, returnDisplay: "" }),
    lastMessageField: "last_assistant_message",
    optIns: [],
  },
  clients: [],
  sessionFiles: { pattern: "projects/*/chats/*.jsonl", readId: (path) => basename(path, ".jsonl") },
  installer: "settings-json",
};
