import { existsSync } from "node:fs";
import { EVENTS } from "../../schemas/events.ts";
import type { Payload } from "../../schemas/generated/payload.js";
import type { Declaration } from "../discovery/declaration.ts";
import type { RunContext } from "../planning/context.ts";
import { isAuditMode } from "../session/audit.ts";
import { createHookResolver, getEffectiveVersion } from "../session/resolve-hook.ts";
import type { HookSession } from "../session/session.ts";
import type { ConfigSnapshot } from "../session/snapshot.ts";
import { getRunner } from "./execute.ts";

const MAX_PREWARMED_HOOKS = 12;

/**
 * Claude Code creates its transcript after the first prompt's hooks, and a sandbox started earlier cannot mount the
 * file.
 */
const TRANSCRIPT_WAIT_MS = 500;

/**
 * Prewarms a sandbox for each hook on the events that occur in every turn, so that its first run is warm. If the
 * transcript does not exist yet, delays by `TRANSCRIPT_WAIT_MS` and returns the timer.
 */
export function prewarmFrequentHooks(
  session: HookSession,
  payload: Payload,
  cwd: string | undefined,
): NodeJS.Timeout | undefined {
  const transcript = payload.transcript_path;
  const snapshot = session.getSnapshot();
  if (isAuditMode(snapshot)) return undefined;
  const startPrewarm = (): void =>
    prewarmHooks(session, snapshot, { payload: { ...payload, agent_transcript_path: null }, cwd: cwd ?? payload.cwd });
  if (transcript && !existsSync(transcript)) return setTimeout(startPrewarm, TRANSCRIPT_WAIT_MS).unref();
  startPrewarm();
  return undefined;
}

function isFrequentHook({ definition: { event, async }, activation, ignoredReason }: Declaration): boolean {
  const eventDefinition = EVENTS[event];
  return (
    !async &&
    !activation &&
    !ignoredReason &&
    Boolean(eventDefinition.startsTurn || (eventDefinition.match === "tool_name" && eventDefinition.context))
  );
}

function prewarmHooks(session: HookSession, snapshot: ConfigSnapshot, runContext: RunContext): void {
  const resolveHook = createHookResolver(session, snapshot, { exact: false });
  for (const declaration of snapshot.declarations.filter(isFrequentHook).slice(0, MAX_PREWARMED_HOOKS)) {
    try {
      const hook = resolveHook(declaration);
      if (!hook.skip)
        getRunner(getEffectiveVersion(hook).definition.handler).prewarm?.(session, snapshot, hook, runContext);
    } catch {
      // The hook's first run reports the error.
    }
  }
}
