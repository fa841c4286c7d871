import { randomUUID } from "node:crypto";
import type { ListedHook, Listing } from "../../../hooks/runtime/index.ts";
import { DIALECTS, parseEventName } from "../../../schemas/dialects.ts";
import type { EventName } from "../../../schemas/events.ts";
import type { Run, Source } from "../../../schemas/verdict.ts";
import { formatProblem } from "../../../system/errors.ts";
import type { HostEvent } from "../../host/index.ts";
import { toSeconds } from "./threads.ts";

export type HookRun = Record<string, unknown>;

const ENTRY_KINDS: Readonly<Partial<Record<Run["status"], string>>> = {
  blocked: "feedback",
  stopped: "stop",
  failed: "error",
};

/** `key` is hookcell's addition: the hook's id, as `hooks/list` and the command line give it. */
export function toStartedRun({ hook, at }: HostEvent & { type: "hook.started" }, displayOrder: number): HookRun {
  return {
    id: randomUUID(),
    key: hook.id,
    eventName: toCamelCase(hook.event),
    handlerType: "command",
    executionMode: "sync",
    scope: hook.event === "SessionStart" || hook.event === "SessionEnd" ? "thread" : "turn",
    sourcePath: hook.file,
    source: toWireSource(hook.source),
    displayOrder,
    status: "running",
    statusMessage: hook.statusMessage ?? null,
    startedAt: toSeconds(at),
    completedAt: null,
    durationMs: null,
    entries: [],
  };
}

export function toCompletedRun(started: HookRun, { status, detail, cause, durationMs }: Run, at: number): HookRun {
  const kind = ENTRY_KINDS[status];
  const text = detail ?? cause;
  const entries = kind && text ? [{ kind, text }] : [];
  return { ...started, status, entries, completedAt: toSeconds(at), durationMs: Math.round(durationMs) };
}

/** Builds one `hooks/list` entry. Hooks that the host never runs are reported in `warnings` instead of `hooks`. */
export function toHooksEntry(cwd: string, { hooks, problems }: Listing): object {
  const listed: object[] = [];
  const warnings = problems.filter(({ severity }) => severity === "warning").map(formatProblem);
  for (const hook of hooks) {
    const event = DIALECTS.codex.events.find((name) => name === parseEventName(hook.event));
    const reason = event ? "it is not a command" : `the host does not fire ${hook.event}`;
    if (event && hook.skip !== "unsupported") listed.push(toHookMetadata(hook, event, listed.length));
    else warnings.push(`${hook.file}: Hook ${hook.id} does not run here: ${reason}.`);
  }
  const errors = problems.flatMap((problem) =>
    problem.severity === "error" ? { path: problem.file, message: formatProblem(problem) } : [],
  );
  return { cwd, hooks: listed, warnings, errors };
}

function toHookMetadata(hook: ListedHook, event: EventName, displayOrder: number): object {
  const { eventTimeoutMs, defaultTimeoutMs } = DIALECTS[hook.dialect];
  return {
    key: hook.id,
    eventName: toCamelCase(event),
    handlerType: "command",
    command: hook.command,
    async: hook.async,
    matcher: hook.matcher,
    timeoutSec: Math.ceil((hook.timeoutMs ?? eventTimeoutMs[event] ?? defaultTimeoutMs) / 1000),
    sourcePath: hook.file,
    source: toWireSource(hook.source),
    pluginId: hook.plugin,
    displayOrder,
    enabled: hook.skip !== "disabled" && hook.skip !== "managed-only",
    isManaged: hook.trust === "managed",
    currentHash: hook.digest,
    trustStatus: hook.trust === "disabled" ? "untrusted" : hook.trust,
    grants: hook.grants,
  };
}

function toWireSource(source: Source): string {
  return source === "managed" ? "system" : source;
}

function toCamelCase(event: EventName): string {
  return event.charAt(0).toLowerCase() + event.slice(1);
}
