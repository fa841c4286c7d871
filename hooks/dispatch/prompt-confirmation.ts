import type { HookEvent } from "../../agents/event.ts";
import type { Verdict } from "../../schemas/verdict.ts";
import { sha256 } from "../../system/hash.ts";
import type { HookSession } from "../session/session.ts";

/**
 * Resolves an `ask` verdict for an agent that cannot prompt the user: blocks the prompt once, and allows the same
 * prompt when resent. The key omits `session_id`, because a headless agent starts a new session for each prompt.
 */
export function confirmByResending(
  { store, project }: HookSession,
  { payload, agent }: HookEvent,
  verdict: Verdict,
): Verdict {
  const failedIds = verdict.runs.filter(({ status }) => status === "failed").map(({ id }) => id);
  const key = `prompt:${sha256(JSON.stringify([project.root, agent, payload.prompt, failedIds]))}`;
  const isResent = store.eventState.get(key) === true;
  store.eventState.set(key, isResent ? undefined : true);
  if (isResent) return { ...verdict, outcome: "proceed", reason: null };
  const reason = `${verdict.reason}\nThe prompt was not checked. To send it anyway, send the same prompt again.`;
  return { ...verdict, outcome: "block", reason };
}
