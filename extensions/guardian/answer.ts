import { type GuardianAnswer, isGuardianAnswer } from "../../schemas/generated/guardian.js";
import { escapeLine } from "../../system/escape.ts";
import { parseJsonReply } from "../../system/json-reply.ts";

/** The guardian's result for one approval request. `defer` passes the request to the user. */
export interface Ruling {
  readonly decision: "approve" | "deny" | "defer";
  readonly risk: GuardianAnswer["risk"] | null;
  readonly reason: string;
}

/** `GuardianAnswer`, in the subset of JSON Schema that providers enforce. */
export const ANSWER_SCHEMA = {
  type: "object",
  properties: {
    reason: { type: "string" },
    risk: { type: "string", enum: ["low", "medium", "high"] satisfies GuardianAnswer["risk"][] },
    decision: { type: "string", enum: ["approve", "deny", "unsure"] satisfies GuardianAnswer["decision"][] },
  },
  required: ["reason", "risk", "decision"] satisfies (keyof GuardianAnswer)[],
  additionalProperties: false,
};

export function createDeferral(reason: string): Ruling {
  return { decision: "defer", risk: null, reason };
}

export function parseRuling(reply: string): Ruling {
  const answer = parseJsonReply(reply);
  if (!isGuardianAnswer(answer))
    return createDeferral("The reviewer's reply is not a JSON object with a valid decision, risk and reason.");
  const { decision, risk, reason } = answer;
  const isConclusive = decision === "deny" || (decision === "approve" && risk !== "high");
  return { decision: isConclusive ? decision : "defer", risk, reason: escapeLine(reason, 500) };
}
