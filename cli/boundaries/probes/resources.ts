import { rmSync } from "node:fs";
import { expectEqual, type Probe } from "../assertions.ts";
import { type ProbeFixture, USER_HOOKS } from "../probe-fixture.ts";

const LIMIT_BYTES = 1024 * 1024;

/** Runs `command`, followed by exit code 0, as a guard with `setting` at `limit`. Returns the assertion that it failed. */
async function expectLimitFailure(fixture: ProbeFixture, setting: string, limit: number, command: string) {
  fixture.writeFile("~/.config/hookcell/config.toml", `\nlimits.${setting} = ${limit}\n`, "a");
  fixture.declareHooks(USER_HOOKS, "PreToolUse", `${command}; exit 0`);
  fixture.approveHooks();
  const { outcome, runs } = await fixture.fireEvent("PreToolUse");
  return expectEqual(
    `outcome, cause and named setting over limits.${setting}`,
    [outcome, runs[0]?.cause, /limits\.(\w+)/.exec(runs[0]?.detail ?? "")?.[1]],
    ["ask", "resource-limit", setting],
  );
}

/** Probes of the resource limits. Each command uses a small, fixed amount, because the sandbox may be off. */
export const PROBES = {
  async "hook-process-limit"(fixture) {
    return [await expectLimitFailure(fixture, "processes", 8, "for i in $(seq 12); do sleep 20 & done")];
  },

  async "hook-storage-limits"(fixture) {
    const writeFile = (path: string): string => `head -c ${1.5 * LIMIT_BYTES} /dev/zero > ${path}`;
    const sharedMemoryPath = `/dev/shm/hookcell-probe-${crypto.randomUUID()}`;
    fixture.cleanupCallbacks.push(() => rmSync(sharedMemoryPath, { force: true }));
    return [
      await expectLimitFailure(fixture, "shared_memory_bytes", LIMIT_BYTES, writeFile(sharedMemoryPath)),
      await expectLimitFailure(fixture, "home_bytes", LIMIT_BYTES, writeFile("~/large")),
      await expectLimitFailure(fixture, "file_bytes", LIMIT_BYTES, `rm ~/large; ${writeFile("large")}`),
    ];
  },
} satisfies Record<string, Probe>;
