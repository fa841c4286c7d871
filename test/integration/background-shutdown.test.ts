import { expect, test } from "vitest";
import { createDeferred, createExtension, createTestHost, waitForever } from "../support/host.ts";

test("close aborts a task when the grace period ends, and returns even if the task ignores that", async () => {
  const started = createDeferred();
  const extension = createExtension("unresponsive", ({ background }) => ({
    threadStart: () =>
      background.start(({ signal }) => {
        started.resolve(signal);
        return waitForever();
      }),
  }));
  const { session } = createTestHost([], { extensions: [extension] });
  await session.startThread();
  const signal = await started;
  expect(signal.aborted).toBe(false);
  await session.close({ graceMs: 20 });
  expect(signal.reason.message).toBe("The session is closing.");
});
