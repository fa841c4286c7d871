import { basename, dirname, join } from "node:path";
import type { AgentDefinition } from "../definition.ts";
import { readHeaderField } from "../session-files.ts";
import { capabilities } from "./capabilities.ts";
import { nativeRules } from "./native-rules.ts";
import { outputRules } from "./output-rules.ts";
import { INSTALL_RECORD, listEnabledPlugins, MANIFEST } from "./plugins.ts";
import { settings } from "./settings.ts";
import { trust } from "./trust.ts";

const CONFIG_ENTRIES = [".env", "hooks", "commands", "agents", "skills", "extensions", "policies"];

export const gemini: AgentDefinition = {
  testedVersion: "0.72.0",
  userDirectory: { defaultPath: ".gemini", variable: "GEMINI_CLI_HOME", variableReplaces: "home" },
  locations: {
    managedDirectory: "/etc/gemini-cli",
    managed: ["system-defaults.json", "settings.json"],
    user: ["settings.json"],
    projectDirectory: ".gemini",
    project: ["settings.json"],
  },
  protectedPaths: { userEntries: CONFIG_ENTRIES, projectEntries: CONFIG_ENTRIES, inHome: [], inProject: [] },
  credentialPaths: { userEntries: ["oauth_creds.json", ".env"], projectEntries: [".env"], sensitiveEntries: [] },
  pathVariables: {
    projectRoot: ["GEMINI_PROJECT_DIR", "workspacePath"],
    workingDirectory: ["GEMINI_CWD"],
    pluginRoot: ["extensionPath"],
    pluginData: [],
  },
  plugins: {
    manifest: MANIFEST,
    manifestHooks: "ignored",
    rootVariable: "extensionPath",
    // Gemini CLI's event names differ, so a plugin in the default dialect runs only through the gateway.
    readsDefaultDialect: false,
    metadataEntries: [INSTALL_RECORD],
    listEnabled: listEnabledPlugins,
  },
  settings,
  trust,
  capabilities,
  outputRules,
  nativeRules,
  payload: {
    formatToolResponse: (llmContent) => ({ llmContent, returnDisplay: "" }),
    lastMessageField: "prompt_response",
    // `chats/session-TIME-PREFIX.jsonl` has `chats/SESSION/ID.jsonl`, where PREFIX is 8 characters of SESSION.
    getSubagentDirectory: (path, sessionId) =>
      /^[\w-]+$/.test(sessionId) &&
      basename(dirname(path)) === "chats" &&
      path.replace(/\.jsonl?$/, "").endsWith(`-${sessionId.slice(0, 8)}`)
        ? join(dirname(path), sessionId)
        : undefined,
    optIns: [],
  },
  clients: [],
  sessionFiles: { pattern: "tmp/*/chats/session-*.jsonl", readId: (path) => readHeaderField(path, "sessionId") },
  installer: "settings-json",
};
