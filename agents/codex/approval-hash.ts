import { DIALECTS } from "../../schemas/dialects.ts";
import { EVENTS, type EventName } from "../../schemas/events.ts";
import { sha256 } from "../../system/hash.ts";
import type { HandlerEntry } from "../settings.ts";

const DEFAULT_TIMEOUT_SECONDS = 600;
const DEFAULT_CONTEXT_LIMIT = 2500;
const CONTEXT_EVENTS: readonly EventName[] = [
  "PreToolUse",
  "PostToolUse",
  "SessionStart",
  "UserPromptSubmit",
  "SubagentStart",
];

/** Computes the `trusted_hash` with which Codex approves the command handler `entry`. Keys must be in sorted order. */
export function computeApprovalHash({ event, group, handler }: HandlerEntry): string {
  const { maxTimeoutMs } = DIALECTS.codex;
  const maxTimeout = (maxTimeoutMs[event] ?? Number.POSITIVE_INFINITY) / 1000;
  const timeout = Number(handler.timeout ?? (maxTimeoutMs[event] ? 1 : DEFAULT_TIMEOUT_SECONDS));
  const hasContextLimit = CONTEXT_EVENTS.includes(event) && handler.additionalContextLimit !== DEFAULT_CONTEXT_LIMIT;
  const identity = {
    event_name: toSnakeCase(event),
    hooks: [
      {
        additionalContextLimit: hasContextLimit ? handler.additionalContextLimit : undefined,
        async: handler.async === true,
        command: handler.command,
        includeWorkspaceRoots: handler.includeWorkspaceRoots || undefined,
        onFailure: handler.onFailure,
        statusMessage: handler.statusMessage,
        timeout: Math.max(1, Math.min(timeout, maxTimeout)),
        type: "command",
      },
    ],
    matcher: EVENTS[event].match ? group.matcher : undefined,
  };
  return `sha256:${sha256(JSON.stringify(identity, (_key, value: unknown) => value ?? undefined))}`;
}

export function toSnakeCase(event: EventName): string {
  return event.replace(/\B[A-Z]/g, "_$&").toLowerCase();
}
