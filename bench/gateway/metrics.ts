import type { Metric } from "../measure.ts";
import { BURST_SIZE, type JobResult, MEASUREMENTS, type Measurement, PAUSE_SECONDS, SEQUENCE_LENGTH } from "./case.ts";

export const LABELS: Record<Measurement, string> = {
  single: "",
  paused: `, after ${PAUSE_SECONDS} s`,
  sequence: `, ${SEQUENCE_LENGTH} in a row`,
  burst: `, ${BURST_SIZE} at once`,
  first: ", first in a session",
};

export interface Targets {
  minSpeedup?: Partial<Record<Measurement, number>>;
  maxAddedMs?: number;
  maxCpuRatio?: number;
  maxMemoryMb?: number;
}

/** Returns the speedup of each measurement in `result`, the CPU ratio, and any other figure that has a target. */
export function createMetrics(name: string, { comparisons, memoryMb }: JobResult, targets: Targets): Metric[] {
  const metrics = MEASUREMENTS.flatMap((measurement): Metric[] => {
    if (!comparisons[measurement]) return [];
    const { direct, gateway } = comparisons[measurement];
    const [value, detail] = [direct.wallMs / gateway.wallMs, formatSides(direct.wallMs, gateway.wallMs)];
    const atLeast = targets.minSpeedup?.[measurement];
    return [{ name: `${name}${LABELS[measurement]}: speedup`, value, unit: "x", atLeast, detail }];
  });
  if (!comparisons.single) return metrics;
  const { direct, gateway } = comparisons.single;
  const { maxAddedMs, maxCpuRatio, maxMemoryMb } = targets;
  if (direct.cpuMs && gateway.cpuMs) {
    const [value, detail] = [gateway.cpuMs / direct.cpuMs, formatSides(direct.cpuMs, gateway.cpuMs)];
    metrics.push({ name: `${name}: CPU time`, value, unit: "x", atMost: maxCpuRatio, detail });
  } else console.error(`${name}: CPU time is not measured. It needs root, or kernel.perf_event_paranoid at most 2.`);
  if (maxAddedMs)
    metrics.push({
      name: `${name}: added time`,
      value: gateway.wallMs - direct.wallMs,
      unit: "ms",
      atMost: maxAddedMs,
    });
  if (maxMemoryMb) metrics.push({ name: `${name}: memory (PSS)`, value: memoryMb, unit: "MB", atMost: maxMemoryMb });
  return metrics;
}

function formatSides(directMs: number, gatewayMs: number): string {
  return `direct ${directMs.toFixed(1)} ms, hookcell ${gatewayMs.toFixed(1)} ms`;
}
