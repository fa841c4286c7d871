/**
 * Every code of a `HookcellError` or a `Problem`, in the order of docs/reference/errors.md. Source files import only
 * the types, so no bundle contains this list.
 */
export const ERROR_CODES = [
  // Command line
  "usage",
  "consent-needed",
  "init-refused",
  "baseline-invalid",
  "report-invalid",
  "report-unwritable",
  "probe-failed",
  "cases-invalid",
  "cases-missing",
  "cases-without-hooks",

  // Payloads
  "payload-invalid",
  "payload-too-large",
  "event-unknown",

  // Configuration
  "config-unreadable",
  "config-too-large",
  "config-syntax",
  "config-invalid",
  "key-repeated",
  "event-misplaced",
  "hook-invalid",
  "field-unknown",
  "field-ignored",
  "handler-unsupported",
  "matcher-invalid",
  "matcher-unsupported",
  "matcher-never-matches",
  "plugin-missing",
  "server-invalid",
  "extension-not-loadable",
  "policy-invalid",
  "setting-unknown",
  "setting-ignored",
  "managed-writable",

  // Approvals
  "hook-unknown",
  "hook-ambiguous",
  "hook-managed",
  "hook-not-approved",
  "digest-mismatch",
  "grant-invalid",
  "grant-forbidden",
  "code-unreadable",
  "code-too-large",
  "copy-failed",
  "server-skipped",

  // Sandbox and storage
  "no-sandbox",
  "not-started",
  "database-locked",
  "database-corrupt",
  "database-full",
  "database-unusable",
  "database-newer",
  "export-failed",
  "template-mismatch",

  // Gateway installation
  "install-needs-root",
  "install-busy",
  "install-raced",
  "install-unreadable",
  "install-unwritable",
  "install-uneditable",
  "install-switched-off",
  "install-program-writable",
  "codex-missing",
  "codex-api",
  "codex-unverified",

  // Threads and turns
  "bad-model",
  "bad-base-url",
  "bad-limit",
  "no-folder",
  "session-closed",
  "thread-unknown",
  "thread-not-open",
  "thread-not-resumable",
  "thread-not-deletable",
  "thread-locked",
  "thread-busy",
  "turn-unknown",
  "turn-refused",
  "empty-message",
  "message-waits",
  "command-unknown",
  "no-answer",
  "provider-auth",
  "provider-usage-limit",
  "provider-unavailable",
  "provider-refusal",
  "provider-invalid-request",
  "bad-subagent",

  // Tools
  "tool-refused",
  "tool-unguardable",
  "agent-unguardable",
  "bad-tool",
  "outside-workspace",
  "not-text",
  "past-end",
  "overflow",
  "edit-no-match",
  "edit-ambiguous",

  // Extensions
  "extension-name",
  "extension-duplicate",
  "extension-missing",
  "extension-setup",
  "extension-kind",
  "command-duplicate",
  "contributor-failed",
  "key-scope",
  "key-read-only",
  "bad-settings",
  "skill-unknown",
  "skill-invalid",

  // Goals
  "goal-missing",
  "goal-invalid",
  "goal-unfinished",
  "goal-complete",
  "goal-not-active",
  "goal-changed",
  "goal-refused",
  "goal-prompt-refused",
  "goals-off",
  "goal-budget",
  "goal-ephemeral",
  "goal-settings",
  "goal-store",
  "bad-wait",

  // MCP servers
  "bad-server",
  "mcp-skipped",
  "mcp-auth",
  "mcp-unavailable",
  "mcp-timeout",
  "mcp-protocol",
  "mcp-tool-changed",
  "mcp-tool-error",
  "planted-config",

  // JSON-RPC server
  "not-json",
  "bad-message",
  "bad-params",
  "bad-tool-result",
  "method-unknown",
  "unsupported",
  "not-initialized",
  "already-initialized",
  "turn-not-running",
  "draining",
  "client-error",
  "client-gone",
] as const;

/** Has the member `strict` only while hookcell's own source is compiled: see strict-error-codes.d.ts. */
// biome-ignore lint/suspicious/noEmptyInterface: only an interface can be augmented.
export interface ErrorCodeOptions {}

/** A registered code in hookcell's source. Any string in the published types, since extensions define their own codes. */
export type ErrorCode = ErrorCodeOptions extends { strict: true } ? (typeof ERROR_CODES)[number] : string;
