import pTimeout, { TimeoutError } from "p-timeout";
import { getErrorCode, getErrorMessage } from "../../system/errors.ts";
import { type BackendStatus, formatExposure, formatStartFailure, isUnprotected } from "./backend.ts";
import { detectFileSizeSignal, toLimitFailure } from "./resources/failure.ts";
import { checkStorageCeiling } from "./resources/storage-ceiling.ts";
import { SandboxProcess } from "./sandbox-process.ts";
import { BACKENDS } from "./spawn.ts";
import type { BackendName, ProcessResult, RunOptions, SandboxSpec } from "./spec.ts";

type Termination = ProcessResult extends infer Kind
  ? Kind extends ProcessResult
    ? Omit<Kind, "stdout" | "stderr">
    : never
  : never;

/**
 * Runs `spec` to completion, in `warmSandbox` if provided. `options.timeoutMs` covers startup, stdin and output. Kills
 * all descendants, unless `spec.background` is set and the command exits normally. Never rejects.
 */
export async function runInSandbox(
  spec: SandboxSpec,
  options: RunOptions,
  warmSandbox?: SandboxProcess,
): Promise<ProcessResult> {
  const ceilingCheck = checkStorageCeiling(spec);
  // Without an `await`, a warm sandbox resumes synchronously.
  const excess = ceilingCheck && (await ceilingCheck);
  if (!excess) return runWithinLimits(spec, options, warmSandbox);
  await warmSandbox?.close();
  const result = await runWithinLimits({ ...spec, isDeleteOnly: true }, options);
  const failure = toLimitFailure(result, `${excess} This run could delete files, but not write any.`);
  return failure.kind === "resource-limit" ? { ...failure, isDeleteOnly: true } : failure;
}

async function runWithinLimits(
  spec: SandboxSpec,
  options: RunOptions,
  warmSandbox?: SandboxProcess,
): Promise<ProcessResult> {
  const { timeoutMs, outputBytes, signal } = options;
  if (signal?.aborted) {
    await warmSandbox?.close();
    return { kind: "cancelled", stdout: "", stderr: "" };
  }
  let sandbox = warmSandbox;
  let isSettled = false;

  async function attemptRun(): Promise<Termination> {
    const current = sandbox ?? (await SandboxProcess.prepare(spec));
    sandbox = current;
    // A ready sandbox resumes synchronously, so that it runs while the event's other hooks are planned.
    if (!isSettled && (current.isReady || (await current.process.ready)) && !isSettled) {
      if (isUnprotected(spec, current.process)) options.onUnprotected?.();
      const code = await current.run(options);
      return code === undefined ? { kind: "overflow", limitBytes: outputBytes } : { kind: "exited", code };
    }
    const { stderr } = await current.close();
    if (isSettled) return { kind: "cancelled" };
    const failure = current === warmSandbox ? { isRetryable: true } : current.process.diagnoseStartFailure(stderr);
    if (!failure.isRetryable) return { kind: "no-sandbox", why: formatStartFailure(stderr, failure) };
    sandbox = undefined;
    return attemptRun();
  }

  let termination: Termination;
  try {
    termination = await pTimeout(attemptRun(), { milliseconds: timeoutMs, ...(signal && { signal }) });
  } catch (error) {
    if (signal?.aborted) termination = { kind: "cancelled" };
    else if (error instanceof TimeoutError) termination = { kind: "timeout", afterMs: timeoutMs };
    else
      termination = {
        kind: classifyStartError(error),
        why: getErrorMessage(error).slice(0, 500),
      };
  }
  isSettled = true;

  const hasExited = termination.kind === "exited";
  const closeOptions = { keepDescendants: hasExited && spec.background === true, keepSandbox: hasExited };
  const output = (await sandbox?.close(closeOptions)) ?? { stdout: "", stderr: "" };
  if (!hasExited) await sandbox?.process.exited;
  else if (sandbox?.output.hasOverflowed) termination = { kind: "overflow", limitBytes: outputBytes };
  const exposedPath = sandbox?.process.findExposedPath?.();
  if (exposedPath) return { kind: "no-sandbox", why: formatExposure(exposedPath), stdout: "", stderr: "" };
  const { refusedHosts, supervisionReport } = sandbox?.process ?? {};
  const { observation, refusedPaths, failure } = supervisionReport ?? {};
  if (failure !== undefined) termination = { kind: "no-sandbox", why: `The sandbox's supervisor failed: ${failure}.` };
  const result = {
    ...termination,
    ...output,
    ...(refusedHosts?.size && { refusedHosts: [...refusedHosts] }),
    ...(refusedPaths?.length && { refusedPaths }),
    ...(observation && { observation }),
  };
  const excess = sandbox?.process.getExceededLimit?.() ?? detectFileSizeSignal(spec, result);
  return excess ? toLimitFailure(result, excess) : result;
}

/**
 * Maps resource errors (`ENOSPC`, `EMFILE`, `ENOMEM`…) to `no-sandbox`, which blocks even if `onFailure` is
 * `"continue"`.
 */
export function classifyStartError(error: unknown): "no-sandbox" | "not-started" {
  return /^(no-sandbox|ENOSPC|EDQUOT|EROFS|EMFILE|ENFILE|ENOMEM|EAGAIN)$/.test(getErrorCode(error) ?? "")
    ? "no-sandbox"
    : "not-started";
}

/** Runs a no-op command in a real sandbox. If that fails, `works` is `false` and `why` is the error message. */
export async function probeSandbox(
  backend: BackendName = "bubblewrap",
): Promise<BackendStatus & ({ works: true } | { works: false; why: string })> {
  const spec: SandboxSpec = {
    argv: ["/bin/sh", "-c", ":"],
    cwd: "/",
    env: {},
    access: [],
    network: "none",
    backend,
    observe: true,
    heapBytes: 2 ** 30,
  };
  const result = await runInSandbox(spec, { timeoutMs: 20_000, outputBytes: 65_536 });
  const status = BACKENDS[backend].probe();
  if (result.kind === "exited" && result.code === 0) return { ...status, works: true };
  return {
    ...status,
    works: false,
    why: "why" in result ? result.why : `The sandbox could not run a shell (${result.kind}). ${result.stderr}`.trim(),
  };
}
