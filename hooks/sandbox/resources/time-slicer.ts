import { setImmediate as yieldToEventLoop } from "node:timers/promises";

const SLICE_MS = 4;

/** Returns a function for a loop of synchronous calls to await, which runs the event loop once every `SLICE_MS`. */
export function createTimeSlicer(): () => Promise<void> {
  let sliceStart = performance.now();
  return async () => {
    if (performance.now() - sliceStart < SLICE_MS) return;
    await yieldToEventLoop();
    sliceStart = performance.now();
  };
}
