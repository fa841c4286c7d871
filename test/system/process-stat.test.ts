import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { readProcessStat } from "../../system/process-stat.ts";

test("the fields follow a command name that contains spaces and parentheses", async () => {
  const child = spawn("sh", ["-c", "printf 'a) Z 1 (b' >/proc/self/comm; echo; read line"], { detached: true });
  onTestFinished(() => void child.kill());
  await once(child.stdout, "data");
  const directory = `/proc/${child.pid}`;
  await expect
    .poll(() => readProcessStat(directory))
    .toMatchObject({
      state: "S",
      parentPid: process.pid,
      groupId: child.pid,
      terminalDevice: 0,
      foregroundGroupId: -1,
    });
  expect(readProcessStat(directory).startTime).toBeGreaterThanOrEqual(readProcessStat("/proc/self").startTime);

  child.stdin.end();
  await once(child, "exit");
  expect(readProcessStat(directory)).toBeUndefined();
});
