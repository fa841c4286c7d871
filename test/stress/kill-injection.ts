import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { sampleItems } from "../support/fuzz.ts";

const WRITE_SYSCALLS =
  "write,pwrite64,fsync,ftruncate,?rename,?renameat,?renameat2,?unlink,unlinkat,?mkdir,mkdirat,?rmdir";

/**
 * Runs the CLI with `args` once per kill point, from the same HOME snapshot, and yields each result. strace
 * injects SIGKILL at every write syscall that matches `requiredPattern`, and at a seeded sample of `sampleCount`
 * others.
 */
export async function* runWithKillInjection(fixture, args, sampleCount, requiredPattern = /^rename/) {
  const logPath = join(fixture.root, "strace.log");
  const createStraceOptions = (...options) => ({
    prefix: ["strace", "-y", "-o", logPath, "-e", `trace=${WRITE_SYSCALLS}`, ...options],
  });
  fixture.saveSnapshot();
  await fixture.expectSuccess(args, createStraceOptions());

  const callCounts = new Map();
  const killPoints = readFileSync(logPath, "utf8")
    .split("\n")
    .flatMap((line) => {
      const [syscall] = line.split("(");
      callCounts.set(syscall, (callCounts.get(syscall) ?? 0) + 1);
      return line.includes(fixture.root) && !line.includes("= -1")
        ? { syscall, occurrence: callCounts.get(syscall), line }
        : [];
    });
  const isRequired = ({ line }) => requiredPattern.test(line);
  const optionalPoints = killPoints.filter((killPoint) => !isRequired(killPoint));
  expect(optionalPoints.length).toBeGreaterThan(0);

  const selectedPoints = [...killPoints.filter(isRequired), ...(await sampleItems(optionalPoints, sampleCount))];
  let killCount = 0;
  for (const { syscall, occurrence, line } of selectedPoints) {
    fixture.restoreSnapshot();
    const result = await fixture.cli(
      args,
      createStraceOptions("-e", `inject=${syscall}:signal=KILL:when=${occurrence}`),
    );
    // A run that ends before its storage is measured makes fewer calls, so it may never reach `occurrence`.
    if (result.signal !== "SIGKILL") continue;
    killCount++;
    yield { ...result, killPoint: line.replaceAll(fixture.home, "~") };
  }
  expect(killCount).toBeGreaterThan(selectedPoints.length / 2);
}
