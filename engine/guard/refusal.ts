import type { Verdict } from "../../schemas/verdict.ts";
import { HookcellError } from "../../system/errors.ts";
import type { ApprovalCallback, ToolApproval } from "./options.ts";

export const STOP_PREFIX = "A hook stopped the turn:";

/** The `error` of a call that was refused, or whose result was withheld. The model reads its message. */
export class ToolRefusal extends HookcellError {
  override name = "ToolRefusal";
  /** `denied` means that the user refused the call. */
  readonly outcome: "block" | "stop" | "denied";

  constructor(outcome: ToolRefusal["outcome"], reason: string, context: readonly string[] = []) {
    const message = withContext(reason, context);
    super("tool-refused", outcome === "stop" ? `${STOP_PREFIX} ${message}` : message, "");
    this.outcome = outcome;
  }

  /** The AI SDK sends this string to the model, so `refuseIfStopped` finds `STOP_PREFIX` in the message history. */
  override toString(): string {
    return this.message;
  }
}

export function isStop(error: unknown): error is ToolRefusal {
  return error instanceof ToolRefusal && error.outcome === "stop";
}

export function withContext(text: string, context: readonly string[]): string {
  return [text, ...context.map(formatContext)].join("\n\n");
}

export function formatContext(text: string): string {
  return `Context from a hook: ${text}`;
}

export function createGateRefusal(
  { reason, stop }: { reason: string; stop?: Verdict },
  context: readonly string[],
): ToolRefusal {
  return stop ? new ToolRefusal("stop", `${stop.reason}`, context) : new ToolRefusal("block", reason, context);
}

/** Throws `ToolRefusal` unless `approve` returns `true` for `request`. */
export async function requireApproval(
  approve: ApprovalCallback | undefined,
  request: ToolApproval,
  context: readonly string[],
): Promise<void> {
  if ((await approve?.(request)) !== true)
    throw new ToolRefusal("denied", `The call was not approved. ${request.reason}`, context);
}
