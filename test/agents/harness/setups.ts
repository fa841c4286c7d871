import { rootCertificates } from "node:tls";
import type { Agent } from "../../../schemas/dialects.ts";

export const MODEL_PORT = 8399;
const MODEL_URL = `http://127.0.0.1:${MODEL_PORT}`;
export const FAKE_KEY = "made-up-key-for-tests";

interface AgentSetup {
  env: Record<string, string>;
  /** The path of the user-level file that declares hooks. */
  settings: string;
  /** Returns the config files that the agent needs to connect to the scripted model. */
  getConfigFiles(project: string): Record<string, string | object>;
  /** Returns the argv for one non-interactive turn in which shell commands need no approval. */
  getHeadlessArgv(prompt: string): string[];
}

export const SETUPS: Record<Agent, AgentSetup> = {
  codex: {
    env: { OPENAI_API_KEY: FAKE_KEY },
    settings: "~/.codex/hooks.json",
    getConfigFiles: (project) => ({
      "~/.codex/config.toml": `# Points Codex at the scripted model.
model = "gpt-5.5"
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "danger-full-access"

[analytics]
enabled = false

[model_providers.mock]
name = "mock"
base_url = "${MODEL_URL}/v1"
wire_api = "responses"

[projects.${JSON.stringify(project)}]
trust_level = "trusted"
`,
    }),
    getHeadlessArgv: (prompt) => ["codex", "exec", "--skip-git-repo-check", prompt],
  },
  claude: {
    env: { ANTHROPIC_BASE_URL: MODEL_URL, ANTHROPIC_API_KEY: FAKE_KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
    settings: "~/.claude/settings.json",
    getConfigFiles: () => ({}),
    getHeadlessArgv: (prompt) => [
      ...["claude", "-p", prompt, "--output-format", "stream-json", "--verbose", "--include-hook-events"],
      ...["--model", "claude-sonnet-4-5", "--permission-mode", "default", "--allowedTools", "Bash"],
    ],
  },
  gemini: {
    env: {
      GOOGLE_GEMINI_BASE_URL: MODEL_URL,
      GEMINI_API_KEY: FAKE_KEY,
      GEMINI_CLI_TRUST_WORKSPACE: "true",
      GEMINI_CLI_NO_RELAUNCH: "true",
    },
    settings: "~/.gemini/settings.json",
    getConfigFiles: () => ({
      ".gemini/settings.json": {
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
      },
    }),
    getHeadlessArgv: (prompt) => [
      ...["gemini", "-p", prompt, "--output-format", "stream-json"],
      ...["-m", "gemini-2.5-flash", "--approval-mode", "yolo"],
    ],
  },
  copilot: {
    env: {
      COPILOT_OFFLINE: "true",
      COPILOT_PROVIDER_BASE_URL: `${MODEL_URL}/v1`,
      COPILOT_PROVIDER_API_KEY: FAKE_KEY,
      COPILOT_MODEL: "scripted",
      // Also trusts the project directory.
      COPILOT_ALLOW_ALL: "true",
    },
    settings: "~/.copilot/settings.json",
    // Copilot CLI requires a CA bundle even for plain HTTP.
    getConfigFiles: () => ({ "/etc/ssl/certs/ca-certificates.crt": `${rootCertificates[0]}\n` }),
    getHeadlessArgv: (prompt) => ["copilot", "-p", prompt, "--allow-all-tools", "--no-auto-update"],
  },
  qwen: {
    env: { OPENAI_BASE_URL: `${MODEL_URL}/v1`, OPENAI_API_KEY: FAKE_KEY, OPENAI_MODEL: "scripted" },
    settings: "~/.qwen/settings.json",
    // These features send background requests that look like those of the main loop.
    getConfigFiles: () => ({
      "/etc/qwen-code/system-defaults.json": {
        $version: 4,
        memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false },
        ui: { enableFollowupSuggestions: false },
      },
    }),
    getHeadlessArgv: (prompt) => ["qwen", "--auth-type", "openai", "--approval-mode", "yolo", "-p", prompt],
  },
};
