import type { TurnError, TurnStatus, Usage } from "../../../extensions/api/index.ts";
import manifest from "../../../package.json" with { type: "json" };
import { type HostEvent, type Session, type TurnEnd, viewOf } from "../../host/index.ts";
import { parseModelName } from "../settings.ts";
import { toToolItem, toWireItems, type WireItem } from "./items.ts";

export type ThreadStatus = { type: "notLoaded" | "idle" } | { type: "active"; activeFlags: string[] };

/** As in Codex, a turn that a hook ended is reported as `completed`. `outcome` and `reason` give the detail. */
const STATUSES: Readonly<Record<TurnStatus, string>> = {
  completed: "completed",
  blocked: "completed",
  stopped: "completed",
  capped: "completed",
  interrupted: "interrupted",
  failed: "failed",
};

const ERRORS: Readonly<Partial<Record<TurnError["kind"], string>>> = {
  "usage-limit": "usageLimitExceeded",
  "context-overflow": "contextWindowExceeded",
  auth: "unauthorized",
  "invalid-request": "badRequest",
};

const PREVIEW_CHARACTERS = 200;

/** Without `events`, the thread has no turns. */
export function toWireThread(
  { thread, firstMessage, createdAt, updatedAt }: ReturnType<Session["readThreadHeader"]>,
  { status, model, events = [] }: { status: ThreadStatus; model: string; events?: readonly HostEvent[] },
): Record<string, unknown> {
  return {
    id: thread.id,
    sessionId: thread.rootId,
    parentThreadId: thread.parentId,
    ...(thread.name && { agentNickname: thread.name }),
    projectId: null,
    preview: firstMessage.slice(0, PREVIEW_CHARACTERS),
    ephemeral: thread.ephemeral,
    ...parseModelName(model),
    createdAt: toSeconds(createdAt),
    updatedAt: toSeconds(updatedAt),
    status,
    cwd: thread.cwd,
    cliVersion: manifest.version,
    source: thread.parentId ? { subAgent: { other: thread.kind } } : "appServer",
    turns: toWireTurns(events, thread.cwd),
  };
}

export function toWireTurn(turn: {
  id: string;
  startedAt?: number | undefined;
  end?: (TurnEnd & { at: number }) | undefined;
  items?: WireItem[];
  itemsView?: "summary" | "full";
}): Record<string, unknown> {
  const { id, startedAt, end, items = [], itemsView = "notLoaded" } = turn;
  return {
    id,
    items,
    itemsView,
    status: end ? STATUSES[end.status] : "inProgress",
    error: end?.error ? { message: end.error.message, codexErrorInfo: ERRORS[end.error.kind] ?? "other" } : null,
    startedAt: startedAt === undefined ? null : toSeconds(startedAt),
    completedAt: end ? toSeconds(end.at) : null,
    durationMs: end && startedAt !== undefined ? end.at - startedAt : null,
    ...(end && { outcome: end.status, reason: end.reason }),
  };
}

export function toWireUsage({ input, cachedInput, output, reasoning }: Usage): object {
  return {
    totalTokens: input + output,
    inputTokens: input,
    cachedInputTokens: cachedInput,
    outputTokens: output,
    reasoningOutputTokens: reasoning,
  };
}

export function toSeconds(ms: number): number {
  return Math.floor(ms / 1000);
}

function toWireTurns(events: readonly HostEvent[], cwd: string): object[] {
  const starts = new Map(events.flatMap((event) => (event.type === "turn.started" ? [[event.turn.id, event.at]] : [])));
  const ends = new Map(events.flatMap((event) => (event.type === "turn.ended" ? [[event.turnId, event]] : [])));
  return viewOf(events).map(({ turn: { id }, items, running }) =>
    toWireTurn({
      id,
      startedAt: starts.get(id),
      end: ends.get(id),
      items: [...items.flatMap((item) => toWireItems(item, cwd)), ...running.map((call) => toToolItem(call, cwd))],
      itemsView: "full",
    }),
  );
}
