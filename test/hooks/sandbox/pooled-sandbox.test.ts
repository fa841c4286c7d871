import { expect, onTestFinished, test, vi } from "vitest";
import { PooledSandbox } from "../../../hooks/sandbox/pooled-sandbox.ts";
import { runInSandbox } from "../../../hooks/sandbox/run.ts";
import { SandboxProcess } from "../../../hooks/sandbox/sandbox-process.ts";

const SPEC = { argv: ["/bin/true"], cwd: "/", env: {}, access: [], network: "none" };

/** Completes one run with fake timers, and returns a spy on the fork of the next process. */
async function finishRun({ isSaturated, isConsecutive = false }) {
  const firstProcess = await SandboxProcess.prepare(SPEC, { isReusable: true });
  await firstProcess.process.ready;
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  const sandbox = new PooledSandbox(firstProcess, { isValid: () => true, isSaturated, onClose() {} });
  onTestFinished(async () => {
    vi.useRealTimers();
    sandbox.close();
    await sandbox.exited;
  });
  const result = await runInSandbox(SPEC, { timeoutMs: 30_000, outputBytes: 100 }, sandbox.takeProcess(isConsecutive));
  expect(result).toMatchObject({ kind: "exited", code: 0 });
  return vi.spyOn(firstProcess.process.idleSandbox, "fork");
}

test("the next process is forked once other runs leave a CPU free", async () => {
  let isSaturated = true;
  const fork = await finishRun({ isSaturated: () => isSaturated });
  vi.advanceTimersByTime(500);
  expect(fork).not.toHaveBeenCalled();
  isSaturated = false;
  vi.advanceTimersByTime(50);
  expect(fork).toHaveBeenCalledOnce();
});

test("other runs delay the fork by at most a second", async () => {
  const fork = await finishRun({ isSaturated: () => true });
  vi.advanceTimersByTime(1000);
  expect(fork).toHaveBeenCalledOnce();
});

test("the fork after a consecutive run is not delayed", async () => {
  const fork = await finishRun({ isSaturated: () => true, isConsecutive: true });
  vi.advanceTimersByTime(1);
  expect(fork).toHaveBeenCalledOnce();
});
