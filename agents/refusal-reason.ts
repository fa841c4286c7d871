import type { Verdict } from "../schemas/verdict.ts";

/** Never returns blank text, because Codex ignores a refusal without a reason. */
export function getRefusalReason({ reason }: Pick<Verdict, "reason">): string {
  return reason?.trim() ? reason : "A hook refused this without giving a reason.";
}
