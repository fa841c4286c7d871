import { escapeLine } from "../system/escape.ts";

export type ProgressListener = (completedCount: number, totalCount: number) => void;

const FRAMES = "|/-\\";
const FRAME_INTERVAL_MS = 120;
const ERASE_LINE = "\r\x1b[K";
const TERMINATION_SIGNALS = ["SIGINT", "SIGTERM"] as const;

let isEnabled = true;
let isDrawn = false;

/** Runs `task` with a status line on stderr, if both output streams are a terminal. The line is erased afterwards. */
export async function withProgress<T>(label: string, task: (onProgress: ProgressListener) => Promise<T>): Promise<T> {
  const { stdout, stderr, env } = process;
  // A pager or filter on stdout would write to the same terminal.
  if (!isEnabled || !stderr.isTTY || !stdout.isTTY || env.TERM === "dumb") return task(() => {});

  const startTime = performance.now();
  let counts = "";
  let frameIndex = 0;
  let isActive = true;
  const drawLine = (): void => {
    const seconds = Math.floor((performance.now() - startTime) / 1000);
    const text = `${FRAMES[frameIndex++ % FRAMES.length]} ${escapeLine(label)}${counts} (${seconds} s)`;
    // A line that wraps cannot be erased.
    stderr.write(`${ERASE_LINE}${text.slice(0, (stderr.columns || 80) - 1)}`);
    isDrawn = true;
  };
  const stopDrawing = (): void => {
    isActive = false;
    clearInterval(timer);
    for (const signal of TERMINATION_SIGNALS) process.off(signal, eraseOnSignal);
    eraseProgress();
  };
  const eraseOnSignal = (signal: NodeJS.Signals): void => {
    stopDrawing();
    // This listener suppressed the default action.
    if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
  };
  const timer = setInterval(drawLine, FRAME_INTERVAL_MS).unref();
  for (const signal of TERMINATION_SIGNALS) process.prependListener(signal, eraseOnSignal);
  drawLine();
  try {
    return await task((completedCount, totalCount) => {
      counts = ` ${completedCount}/${totalCount}`;
      // After a failure or a signal, parts of `task` can still complete.
      if (isActive) drawLine();
    });
  } finally {
    stopDrawing();
  }
}

/** Like `withProgress`, and counts the entries of `promises` that have settled. Resolves once all have. */
export function awaitWithProgress<T>(
  label: string,
  promises: readonly Promise<T>[],
): Promise<PromiseSettledResult<T>[]> {
  if (promises.length === 0) return Promise.resolve([]);
  return withProgress(label, (onProgress) => {
    let completedCount = 0;
    onProgress(completedCount, promises.length);
    return Promise.allSettled(
      promises.map((promise) => promise.finally(() => onProgress(++completedCount, promises.length))),
    );
  });
}

/** Erases the status line, so that other output starts on an empty line. */
export function eraseProgress(): void {
  if (isDrawn) process.stderr.write(ERASE_LINE);
  isDrawn = false;
}

export function disableProgress(): void {
  isEnabled = false;
}
