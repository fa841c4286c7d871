import type { SandboxSpec } from "../spec.ts";
import type { LimitedStorage } from "./limits.ts";
import { readUsageRecord, StorageMeter } from "./storage-meter.ts";

/** Above this multiple of its limit, storage can only shrink. */
const CEILING_FACTOR = 2;

/**
 * Resolves to a message if storage of `spec` is so far over its limit that no run may add to it. Returns `undefined`,
 * without a walk, unless the last measurement was.
 */
export function checkStorageCeiling({
  limits,
  storage = [],
  unsandboxed,
}: SandboxSpec): Promise<string | undefined> | undefined {
  if (!limits || unsandboxed) return undefined;
  const isOverCeiling = ({ setting }: LimitedStorage, usedBytes: number): boolean =>
    usedBytes > CEILING_FACTOR * limits[setting];
  const checks = storage
    .filter((entry) => isOverCeiling(entry, readUsageRecord(entry).usedBytes))
    .map(async (entry) => {
      const meter = new StorageMeter(entry, limits);
      await meter.measure();
      return isOverCeiling(entry, meter.usedBytes) ? meter.formatExcess() : undefined;
    });
  return checks.length > 0 ? Promise.all(checks).then((messages) => messages.find(Boolean)) : undefined;
}
