import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** One line of the report. `atMost` and `atLeast` are the bounds that `value` must meet. */
export interface Metric {
  name: string;
  value: number;
  unit: "ms" | "µs" | "x" | "MB" | "bytes" | "/s";
  atMost?: number;
  atLeast?: number;
  detail?: string;
}

/** The command-line options, which the `shapes` and `published` suites read. */
export interface SuiteOptions {
  case?: string[];
  measure?: string[];
  rounds?: number;
  plugins?: string;
}

/** The default export of each file in `suites/`. */
export type Suite = (options: SuiteOptions) => Promise<Metric[]>;

export function selectCases<Case>(cases: ReadonlyMap<string, Case>, options: SuiteOptions): [string, Case][] {
  for (const name of options.case ?? []) assertKnownName("case", name, [...cases.keys()]);
  return [...cases].filter(([name]) => options.case?.includes(name) ?? true);
}

export function assertKnownName(kind: string, name: string, knownNames: readonly string[]): void {
  if (!knownNames.includes(name))
    throw new Error(`Unknown ${kind} "${name}". Expected one of: ${knownNames.join(", ")}.`);
}

export interface Timing {
  p50: number;
  p99: number;
}

export function computePercentiles(samples: readonly number[]): Timing {
  const sorted = samples.toSorted((a, b) => a - b);
  const getQuantile = (fraction: number): number =>
    sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * fraction))] ?? Number.NaN;
  return { p50: getQuantile(0.5), p99: getQuantile(0.99) };
}

export function formatTiming({ p50, p99 }: Timing): string {
  return `p50 ${p50.toFixed(1)} ms, p99 ${p99.toFixed(1)} ms`;
}

/** Times `candidates` in round-robin order, so that a change in system load affects all equally. */
export async function measureInterleaved<Name extends string>(
  candidates: Record<Name, () => unknown>,
  { rounds, warmUp = 2, gapMs = 0 }: { rounds: number; warmUp?: number; gapMs?: number },
): Promise<Record<Name, Timing>> {
  const entries = Object.entries<() => unknown>(candidates).map(([name, run]) => ({
    name,
    run,
    samples: [] as number[],
  }));
  for (let round = -warmUp; round < rounds; round++) {
    for (const { run, samples } of entries) {
      if (gapMs) await sleep(gapMs);
      const start = performance.now();
      await run();
      if (round >= 0) samples.push(performance.now() - start);
    }
  }
  return Object.fromEntries(entries.map(({ name, samples }) => [name, computePercentiles(samples)])) as Record<
    Name,
    Timing
  >;
}

/** Batches `count` calls into one sample: the per-call median would hide calls that wait for a sandbox. */
export function repeatSequentially(count: number, call: () => Promise<unknown>): () => Promise<void> {
  return async () => {
    for (let index = 0; index < count; index++) await call();
  };
}

export interface Fixture {
  home: string;
  project: string;
  /** Omits version manager shims and extra certificates, which would slow the baseline and bias the comparison. */
  env: Record<string, string>;
  /** Writes a file in the project and returns its path. */
  writeFile(name: string, content: string | object): string;
}

export async function withFixture<T>(callback: (fixture: Fixture) => Promise<T>): Promise<T> {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "hookcell-bench-")));
  const project = join(home, "app");
  mkdirSync(join(project, ".git"), { recursive: true });
  const writeFile = (name: string, content: string | object): string => {
    const path = join(project, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
    return path;
  };
  try {
    return await callback({
      home,
      project,
      env: { HOME: home, PATH: `${dirname(process.execPath)}:/usr/bin:/bin` },
      writeFile,
    });
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
