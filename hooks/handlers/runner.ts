import type { TranslatedPayload } from "../../agents/translate.ts";
import type { DenialReport } from "../../policies/denials.ts";
import type { HookResult } from "../../policies/hook-result.ts";
import type { Handler } from "../discovery/handler-types.ts";
import type { RunContext } from "../planning/context.ts";
import type { Observation } from "../sandbox/observation.ts";
import type { ProcessResult } from "../sandbox/spec.ts";
import type { ResolvedHook } from "../session/resolve-hook.ts";
import type { HookSession } from "../session/session.ts";
import type { ConfigSnapshot } from "../session/snapshot.ts";

/** Runs the hooks of one handler type. Their identity and description come from `getHandlerIdentity`. */
export interface HandlerRunner<H extends Handler> {
  /** `handler` is the approved version of `job.hook`'s handler. A failure of the hook is a result, not a rejection. */
  run(handler: H, job: HookJob, context: HandlerContext): Promise<RunResult>;
  /** Prepares a later run of `hook`, without running any of its code. */
  prewarm?(session: HookSession, snapshot: ConfigSnapshot, hook: ResolvedHook, context: RunContext): void;
}

/** One hook, and the event in its dialect. */
export interface HookJob {
  hook: ResolvedHook;
  view: TranslatedPayload;
}

/** The options that dispatch passes to every run of one event. */
export interface EventRunOptions extends Omit<RunContext, "payload"> {
  snapshot: ConfigSnapshot;
  signal: AbortSignal | undefined;
  onStdout?: ((chunk: Buffer) => void) | undefined;
}

export interface HandlerContext extends EventRunOptions {
  session: HookSession;
  /** The payload as JSON, at most `limits.payload_bytes` long. */
  input: Buffer;
}

/** The result of one run, before grants and the failure policy apply. */
export interface RunResult extends DenialReport {
  hookResult: HookResult;
  /** The unredacted output of a command hook. Set only in a trial session. */
  processResult?: ProcessResult | undefined;
  exitCode: number | null;
  durationMs: number;
  stderr: string;
  warm: boolean;
  /** Absent unless the hook ran under Landlock. */
  backend?: "landlock";
  /** Absent if the run was not observed. */
  observation?: Observation | undefined;
  prediction?: Prediction;
}

/** What the sandbox would have done to a run that audit mode started without one. */
export interface Prediction extends Pick<DenialReport, "denialNotice" | "withheldSecrets"> {
  /** Why the sandboxed run would not have started. */
  startError?: string;
  outputBytes: number;
  /** The result by hookcell's rules, if `RunResult.hookResult` follows the agent's. */
  enforcedResult?: HookResult | undefined;
}

export interface Execution extends HookJob, RunResult {}
