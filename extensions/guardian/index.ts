import { readFileSync } from "node:fs";
import { type GuardianSettings, isGuardianSettings } from "../../schemas/generated/guardian.js";
import { parseWithSchema } from "../../schemas/validate.ts";
import { getErrorMessage } from "../../system/errors.ts";
import { resolvePackagePath } from "../../system/package.ts";
import { defineExtension, type Review, type StepCall } from "../api/index.ts";
import { ANSWER_SCHEMA, createDeferral, parseRuling, type Ruling } from "./answer.ts";
import { buildReviewInput } from "./review-input.ts";

export type { Ruling };

const MAX_DENIALS_PER_TURN = 3;

/** Reviews approval requests with a model if the `enabled` setting is true. Inconclusive reviews defer to the user. */
export const guardian = defineExtension({
  name: "guardian",
  // Exceeds the maximum of the `timeout` setting.
  deadlines: { approvalReview: 610_000 },
  setup({ threads, events, clock }) {
    /** The number of denied calls in the current turn, including subagents' calls, keyed by main thread id. */
    const denialCounts = new Map<string, number>();

    async function reviewRequest(
      call: StepCall & Review,
      { model, policy, timeout = 60 }: GuardianSettings,
    ): Promise<Ruling> {
      const { thread, request } = call;
      if (call.hookAsked) return createDeferral("A hook requested the user's approval, or failed.");
      if ((denialCounts.get(thread.rootId) ?? 0) >= MAX_DENIALS_PER_TURN) {
        return createDeferral(`${MAX_DENIALS_PER_TURN} calls were refused in this turn.`);
      }
      const histories = { history: threads.history(thread.id), rootHistory: threads.history(thread.rootId) };
      const reviewInput = buildReviewInput({ request, thread, ...histories });
      if ("skipReason" in reviewInput) return createDeferral(reviewInput.skipReason);

      const timeoutController = new AbortController();
      const cancelTimer = clock.after(timeout * 1000, () => timeoutController.abort());
      const signal = AbortSignal.any([call.signal, timeoutController.signal]);
      try {
        const question = { ...reviewInput, instructions: buildInstructions(policy), schema: ANSWER_SCHEMA };
        return parseRuling(await threads.askModel(thread.id, { ...question, model, signal }));
      } catch (error) {
        call.signal.throwIfAborted();
        return createDeferral(
          timeoutController.signal.aborted
            ? `The reviewer did not respond within ${timeout} s.`
            : getErrorMessage(error),
        );
      } finally {
        cancelTimer();
      }
    }

    return {
      turnStart: ({ thread }) => denialCounts.delete(thread.id),
      threadStop: ({ thread }) => denialCounts.delete(thread.id),
      toolFinish({ thread: { rootId }, outcome }) {
        if (outcome === "denied") denialCounts.set(rootId, (denialCounts.get(rootId) ?? 0) + 1);
      },
      async approvalReview(call) {
        const settings = parseWithSchema(isGuardianSettings, call.settings ?? {}, {
          code: "bad-settings",
          subject: "[extensions.guardian]",
          hint: "Valid keys: enabled, model, timeout and policy.",
        });
        if (!settings.enabled) return undefined;
        const { thread, request } = call;
        const ruling = await reviewRequest(call, settings);
        events.emit("review", { requestId: request.id, itemId: request.itemId, ...ruling }, thread.id);
        events.notify(`${HEADINGS[ruling.decision]} ${ruling.reason}`, thread.id);
        if (ruling.decision === "defer") return undefined;
        const reason = `A reviewer refused it: ${ruling.reason} Do not work around that. If it is needed, ask the user.`;
        return ruling.decision === "approve" ? { approved: true } : { approved: false, reason };
      },
    };
  },
});

const HEADINGS: Readonly<Record<Ruling["decision"], string>> = {
  approve: "The guardian approves.",
  deny: "The guardian refuses.",
  defer: "The guardian leaves this to you.",
};

function buildInstructions(policy: string | undefined): string {
  const text = readFileSync(resolvePackagePath("templates/guardian/instructions.md"), "utf8");
  return policy ? `${text}\nThe user's own rules, which come before those above:\n\n${policy}` : text;
}
