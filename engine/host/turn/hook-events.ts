import type { ThreadInfo, Verdict } from "../../../extensions/api/index.ts";
import { DEFAULT_DIALECT } from "../../../schemas/dialects.ts";
import type { EventName } from "../../../schemas/events.ts";
import { getContributors } from "../contributors/dispatch.ts";
import { getModelName } from "../model/resolve.ts";
import type { ThreadState } from "../state/thread-state.ts";
import { RewakeTracker } from "./rewake-tracker.ts";

const PROCEED: Verdict = { outcome: "proceed", reason: null, updatedInput: null, context: [], messages: [], runs: [] };

export interface HookEventOptions {
  /** Default: the running turn's id. */
  turnId?: string | null;
  /** Default: whether the session has an `approve` option or an `approvalReview` contributor. */
  canAsk?: boolean;
  /** Delays the hooks' context and wake messages until `keepContext` resolves, and drops them on `false`. */
  keepContext?: Promise<boolean>;
}

/** Fires `event` for `thread`. Context from sync and async hooks is queued in `thread.pendingContext`. */
export async function fireHookEvent(
  thread: ThreadState,
  event: EventName,
  fields: Record<string, unknown>,
  signal?: AbortSignal,
  options: HookEventOptions = {},
): Promise<Verdict> {
  const { host, info, dependencies } = thread;
  if (info.kind === "internal" || !dependencies.hooks.listensTo(event)) return structuredClone(PROCEED);
  const {
    turnId = thread.turn?.info.id ?? null,
    canAsk = Boolean(host.options.approve) || getContributors(thread, "approvalReview").length > 0,
    keepContext,
  } = options;
  // A subagent closes with its turn, so its hooks wake the main thread.
  const mainThread = dependencies.parent ?? thread;
  const rewakeTracker = new RewakeTracker(() => mainThread.schedule.holdUnsettled());

  function deliverVerdict({ outcome, reason, messages, runs, context, wakeMessage }: Verdict): void {
    // An async hook can outlive its thread, whose log may then be another session's.
    const isOpen = host.threads.get(info.id) === thread;
    if (isOpen && (runs.length > 0 || messages.length > 0 || outcome !== "proceed")) {
      thread.report({ type: "hook.verdict", turnId, event, outcome, reason, messages, runs });
    }
    function deliverContext(): void {
      thread.pendingContext.push(...context.map((text) => ({ source: "hook", text })));
      if (wakeMessage) mainThread.schedule.wakeModel(wakeMessage);
    }
    if (keepContext) void keepContext.then((keep) => keep && deliverContext());
    else deliverContext();
  }

  const verdict = await dependencies.hooks.fire(
    { hook_event_name: event, ...buildCommonFields(thread), ...fields },
    {
      signal,
      dialect: DEFAULT_DIALECT,
      canAsk,
      onStart: (hook) => thread.publish({ type: "hook.started", turnId, hook }),
      onRun: (run) => thread.publish({ type: "hook.completed", turnId, event, run }),
      onAsync(asyncVerdict) {
        deliverVerdict(asyncVerdict);
        rewakeTracker.recordCompletion(asyncVerdict);
      },
    },
  );
  deliverVerdict(verdict);
  rewakeTracker.recordStart(verdict);
  return verdict;
}

/** Starts the sandboxes of tool hooks, so that their startup overlaps the first model request. */
export function prewarmToolHooks(thread: ThreadState): void {
  const { hooks } = thread.dependencies;
  if (!hooks.listensTo("PreToolUse") && !hooks.listensTo("PostToolUse")) return;
  hooks.prewarm({ hook_event_name: "SessionStart", ...buildCommonFields(thread) });
}

export function updateTranscript(thread: ThreadState): string | null {
  return thread.transcript?.update(thread.history.items) ?? null;
}

function buildCommonFields(thread: ThreadState): Record<string, unknown> {
  const { info, turn } = thread;
  return {
    session_id: info.rootId,
    ...(turn && { turn_id: turn.info.id }),
    ...(info.parentId && { agent_id: info.id, agent_type: getAgentType(info) }),
    transcript_path: updateTranscript(thread),
    cwd: info.cwd,
    model: getModelName(thread),
    permission_mode: turn?.info.mode ?? thread.record.mode,
  };
}

function getAgentType({ kind }: ThreadInfo): string {
  return kind === "review" ? "review" : "default";
}
