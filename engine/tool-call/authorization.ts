import { isDeepStrictEqual } from "node:util";
import { isRefusal, type Verdict } from "../../schemas/verdict.ts";
import { encodeNumbers, roundRawNumbers, validateDoublePrecision } from "../../system/numbers.ts";

export type ToolGate = "PreToolUse" | "PermissionRequest";

/** The operations that an agent loop provides to authorize one tool call. */
export interface GatedCall<Input> {
  fire(event: ToolGate, input: Input): Promise<Verdict>;
  /** Whether the tool takes `JSON.rawJSON` numbers. If not, a rewrite with a number that no double holds is refused. */
  exactNumbers?: boolean | undefined;
  /** Parses `rewritten` against the tool's schema, and returns the parsed input or the validation error. */
  validateInput(rewritten: Record<string, unknown>): Promise<{ input: Input } | { validationError: string }>;
  /** Returns the reason that the tool requires approval for `input`, or `undefined` if it does not. */
  getApprovalReason(input: Input): string | undefined | Promise<string | undefined>;
}

export type ToolAuthorization<Input> =
  | { kind: "refused"; reason: string; stop?: Verdict }
  | { kind: "cleared"; input: Input }
  /** `asked` is whether a hook returned `ask`, and `failed` is whether a hook failed to run. */
  | { kind: "undecided"; input: Input; reason: string; asked: boolean; failed: boolean };

/** Fires PreToolUse for `call`, then PermissionRequest if the call needs approval. */
export async function runToolGates<Input>(
  call: GatedCall<Input>,
  originalInput: Input,
): Promise<ToolAuthorization<Input>> {
  let input = originalInput;
  const verdicts: Verdict[] = [];

  /** Fires `event`, and replaces `input` with the verdict's `updatedInput` if that is valid. */
  async function fireGate(event: ToolGate): Promise<(ToolAuthorization<Input> & { kind: "refused" }) | GateResult> {
    const encodedInput = encodeNumbers(input);
    const verdict = await call.fire(event, encodedInput);
    const { outcome, updatedInput } = verdict;
    const reason = `Blocked by a ${event} hook: ${verdict.reason}`;
    verdicts.push(verdict);
    if (outcome === "stop") return { kind: "refused", reason, stop: verdict };
    if (outcome === "block") return { kind: "refused", reason };
    if (!updatedInput || isDeepStrictEqual(updatedInput, encodedInput)) return { kind: outcome, rewrote: false };
    const precisionError = call.exactNumbers ? undefined : validateDoublePrecision(updatedInput);
    const checked = precisionError
      ? { validationError: precisionError }
      : await call.validateInput(call.exactNumbers ? updatedInput : roundRawNumbers(updatedInput));
    if ("validationError" in checked) {
      return {
        kind: "refused",
        reason: `A ${event} hook returned an invalid updatedInput. ${checked.validationError}`,
      };
    }
    input = checked.input;
    return { kind: outcome, rewrote: true };
  }

  const preToolResult = await fireGate("PreToolUse");
  if (preToolResult.kind === "refused") return preToolResult;
  if (preToolResult.kind === "allow") return { kind: "cleared", input };
  const toolApprovalReason = await call.getApprovalReason(input);
  if (preToolResult.kind !== "ask" && !toolApprovalReason) return { kind: "cleared", input };

  const permissionResult = await fireGate("PermissionRequest");
  if (permissionResult.kind === "refused") return permissionResult;
  // PreToolUse hooks have not checked the rewritten input.
  const recheckResult = permissionResult.rewrote ? await fireGate("PreToolUse") : undefined;
  if (recheckResult?.kind === "refused") return recheckResult;

  const askVerdicts = verdicts.filter(({ outcome }) => outcome === "ask");
  // A PermissionRequest `allow` replaces user approval, unless a guard failed or the recheck asked or rewrote `input`.
  const isAllowValid = !askVerdicts.some(hasFailure) && recheckResult?.kind !== "ask" && !recheckResult?.rewrote;
  if (permissionResult.kind === "allow" && isAllowValid) return { kind: "cleared", input };
  const reasons = [...askVerdicts.map(({ reason }) => reason ?? "A hook asks for approval."), toolApprovalReason];
  const reason = [...new Set(reasons)].filter(Boolean).join("\n");
  return { kind: "undecided", input, reason, asked: askVerdicts.length > 0, failed: verdicts.some(hasFailure) };
}

/**
 * Returns the text or value that replaces a tool result under a PostToolUse verdict. If neither is set, the result is
 * unchanged.
 */
export function resolveToolResult({ outcome, reason, passthrough }: Verdict): {
  withheld?: string;
  replacement?: unknown;
} {
  if (!isRefusal(outcome)) return { replacement: passthrough?.updatedToolOutput ?? passthrough?.updatedMCPToolOutput };
  return {
    withheld: `A PostToolUse hook withheld the result: ${reason}\nThe tool had already run, and its effect was not undone.`,
  };
}

export function stringifyResult(result: unknown): string {
  return typeof result === "string" ? result : (JSON.stringify(result) ?? "");
}

interface GateResult {
  kind: "proceed" | "allow" | "ask";
  rewrote: boolean;
}

function hasFailure({ runs }: Verdict): boolean {
  return runs.some(({ status }) => status === "failed");
}
