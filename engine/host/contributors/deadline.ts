import pTimeout from "p-timeout";
import type { Awaitable } from "../../../extensions/api/index.ts";

/**
 * Calls `callback` with `args` and a signal. Rejects after `deadlineMs`, or when `cancel` aborts. A step makes dozens
 * of these calls and most resolve immediately, so the signal and the timer are created only on demand.
 */
export async function callWithTimeout<Args extends object, Result>(
  callback: (call: Args & { readonly signal: AbortSignal }) => Awaitable<Result>,
  args: Args,
  { deadlineMs, cancel }: { deadlineMs: number; cancel?: AbortSignal | undefined },
): Promise<Result> {
  cancel?.throwIfAborted();
  const controller = new AbortController();
  const result = Promise.resolve(
    callback({
      ...args,
      get signal() {
        return controller.signal;
      },
    }),
  );
  if ((await Promise.race([result, PENDING])) !== PENDING) return result;
  try {
    const message = `timed out after ${deadlineMs} ms`;
    return await pTimeout(result, { milliseconds: deadlineMs, message, ...(cancel && { signal: cancel }) });
  } catch (error) {
    controller.abort(error);
    throw error;
  }
}

const PENDING = Symbol("pending");
