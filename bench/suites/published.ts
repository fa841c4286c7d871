// Measures the published hooks that `--plugins DIRECTORY` lists in its manifest.json.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { HookCase, JobResult, Measurement } from "../gateway/case.ts";
import { createMetrics, LABELS } from "../gateway/metrics.ts";
import { runJob } from "../gateway/run-job.ts";
import { type Metric, type SuiteOptions, selectCases } from "../measure.ts";

const ROUNDS = { single: 15, paused: 3, first: 3 };

export default async function benchmarkPublishedHooks(options: SuiteOptions): Promise<Metric[]> {
  const { plugins } = options;
  if (!plugins) {
    console.error("  Not measured: pass --plugins DIRECTORY.");
    return [];
  }
  const manifest: Record<string, HookCase> = JSON.parse(readFileSync(resolve(plugins, "manifest.json"), "utf8"));
  const metrics: Metric[] = [];
  const results: JobResult[] = [];
  for (const [name, hook] of selectCases(new Map(Object.entries(manifest)), options)) {
    const directory = resolve(plugins, hook.directory ?? name);
    const result = await runJob({ [name]: { ...hook, directory } }, ROUNDS, options);
    if (!result) continue;
    metrics.push(...createMetrics(name, result, { minSpeedup: { single: 1, paused: 1 } }));
    results.push(result);
  }
  return [...metrics, ...createMeanMetric(results, "single"), ...createMeanMetric(results, "paused")];
}

function createMeanMetric(results: readonly JobResult[], measurement: Measurement): Metric[] {
  const speedups = results
    .flatMap(({ comparisons }) => comparisons[measurement] ?? [])
    .map(({ direct, gateway }) => direct.wallMs / gateway.wallMs);
  if (speedups.length < 2) return [];
  const value = speedups.reduce((product, speedup) => product * speedup) ** (1 / speedups.length);
  return [
    { name: `Geometric mean of ${speedups.length} speedups${LABELS[measurement]}`, value, unit: "x", atLeast: 2 },
  ];
}
