import pLimit from "p-limit";
import { createPayloadTooLargeError } from "../../agents/event.ts";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import type { TranslatedPayload } from "../../agents/translate.ts";
import { EVENTS } from "../../schemas/events.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import type { Handler } from "../discovery/handler-types.ts";
import { getEffectiveVersion } from "../session/resolve-hook.ts";
import type { HookSession } from "../session/session.ts";
import { COMMAND_RUNNER } from "./command/execute.ts";
import { HTTP_RUNNER } from "./http/execute.ts";
import type { EventRunOptions, Execution, HandlerRunner, HookJob } from "./runner.ts";
import { listWithheldSecrets } from "./withheld-secrets.ts";

const RUNNERS: { [H in Handler as H["type"]]: HandlerRunner<H> } = {
  command: COMMAND_RUNNER,
  http: HTTP_RUNNER,
  unsupported: {
    // Dispatch skips these hooks, so a call is a programming error.
    run: ({ declaredType }) =>
      Promise.reject(new TypeError(`No runner exists for the handler type "${declaredType}".`)),
  },
};

/**
 * Limits on concurrent runs. Time in a queue does not count against a hook's timeout. Each session has its own queues,
 * and blocking events have their own, so that slow hooks elsewhere never delay a blocking event.
 */
const getQueues = memoizeByObject((_: HookSession) => ({ blocking: pLimit(48), other: pLimit(48), async: pLimit(8) }));

const encodePayload = memoizeByObject(({ payload }: TranslatedPayload): Buffer => Buffer.from(JSON.stringify(payload)));

/** Returns the stdin of `job`, in the agent's own format if its dialect has one. */
function encodeInput({ hook, view }: HookJob): Buffer {
  const { dialect, isAlternateFormat = false } = getEffectiveVersion(hook).definition;
  const payload = AGENT_DEFINITIONS[dialect].codec?.encodePayload?.(view.payload, isAlternateFormat);
  return payload ? Buffer.from(JSON.stringify(payload)) : encodePayload(view);
}

export function getRunner(handler: Handler): HandlerRunner<Handler> {
  return RUNNERS[handler.type];
}

/** Runs one hook with the runner of its handler type, within the limits on payload size and concurrency. */
export function executeHook(session: HookSession, job: HookJob, options: EventRunOptions): Promise<Execution> {
  const { handler, event, async } = getEffectiveVersion(job.hook).definition;
  const input = encodeInput(job);
  const limitBytes = job.hook.policy.settings["limits.payload_bytes"];
  if (input.length > limitBytes) throw createPayloadTooLargeError(limitBytes);

  const enqueue = getQueues(session)[async ? "async" : EVENTS[event].gate ? "blocking" : "other"];
  if (job.hook.audit?.isUnconfined && handler.type === "command")
    return enqueue(async () => {
      const { runUnconfined } = await import("./audit/execute.ts");
      return { ...job, ...(await runUnconfined(job, { ...options, session, input })) };
    });
  return enqueue(async () => ({
    ...job,
    ...(await getRunner(handler).run(handler, job, { ...options, session, input })),
    withheldSecrets: handler.type === "command" ? await listWithheldSecrets(session, job.hook, options.snapshot) : [],
  }));
}
