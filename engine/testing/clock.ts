import type { Clock } from "../../extensions/api/index.ts";

export interface ManualClock extends Clock {
  /** Advances the clock by `ms`, and fires the timers that become due, in order. */
  advance(ms: number): void;
  /** The due time of each pending timer, in ascending order. */
  readonly timers: readonly number[];
}

/** Creates a clock that moves only on `advance`. Retry delays and extensions' timers use it; timeouts use real time. */
export function manualClock(start = Date.UTC(2030, 0, 1)): ManualClock {
  let now = start;
  const timers = new Set<{ at: number; callback: () => void }>();
  const getSortedTimers = (): { at: number; callback: () => void }[] => [...timers].sort((a, b) => a.at - b.at);
  return {
    now: () => now,
    after(ms, callback) {
      const timer = { at: now + ms, callback };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
    advance(ms) {
      const end = now + ms;
      for (let [next] = getSortedTimers(); next && next.at <= end; [next] = getSortedTimers()) {
        timers.delete(next);
        now = Math.max(now, next.at);
        next.callback();
      }
      now = end;
    },
    get timers() {
      return getSortedTimers().map(({ at }) => at);
    },
  };
}
