import { onTestFinished, vi } from "vitest";

/** Returns a function that moves `clock.now` forward, where `clock` is `Date` or `performance`. */
export function mockClock(clock) {
  const getRealTime = clock.now.bind(clock);
  let offsetMs = 0;
  const spy = vi.spyOn(clock, "now").mockImplementation(() => getRealTime() + offsetMs);
  onTestFinished(() => spy.mockRestore());
  return (durationMs) => (offsetMs += durationMs);
}
