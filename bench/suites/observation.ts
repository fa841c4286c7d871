import { setTimeout as sleep } from "node:timers/promises";
import { openHooks } from "../../engine/index.ts";
import { REQUIRED_CLEAN_RUNS, SAMPLING_INTERVAL } from "../../hooks/denials/schedule.ts";
import { runInSandbox } from "../../hooks/sandbox/run.ts";
import { SandboxProcess } from "../../hooks/sandbox/sandbox-process.ts";
import type { SandboxSpec } from "../../hooks/sandbox/spec.ts";
import { WAIT_AT_BARRIER } from "../../hooks/sandbox/start-barrier.ts";
import { computePercentiles, type Fixture, formatTiming, type Metric, withFixture } from "../measure.ts";

const RUN_OPTIONS = { timeoutMs: 120_000, outputBytes: 65_536 };
const GUARD_CALL_COUNT = 20;
const GUARD_ROUNDS = 100;
const STOP_CALL_COUNT = 100_000;
const STOP_ROUNDS = 15;
/** Exceeds the time in which the pool starts the next sandbox. */
const REFILL_WAIT_MS = 300;

export default async function benchmarkObservation(): Promise<Metric[]> {
  return [await withFixture(measureWarmGuard), ...(await withFixture(measureStopHook))];
}

/** Times the shell code `script` from the start barrier. If `observe` is set, it must access `GUARD_CALL_COUNT` paths. */
async function timeWarmRun({ project, env }: Fixture, script: string, observe: boolean): Promise<number> {
  const spec: SandboxSpec = {
    argv: ["/bin/sh", "-c", `${WAIT_AT_BARRIER} ${script}`],
    cwd: project,
    env,
    access: [{ kind: "read", path: project }],
    network: "none",
    observe,
    heapBytes: 2 ** 30,
  };
  const sandbox = await SandboxProcess.prepare(spec, { implementsBarrier: true });
  await sandbox.process.ready;
  await sleep(30);
  const start = performance.now();
  const result = await runInSandbox(spec, RUN_OPTIONS, sandbox);
  const durationMs = performance.now() - start;
  if (
    result.kind !== "exited" ||
    result.code !== 0 ||
    (observe && result.observation?.paths.length !== GUARD_CALL_COUNT)
  )
    throw new Error(`The script did not run as expected: ${JSON.stringify(result)}`);
  await sandbox.process.exited;
  return durationMs;
}

/** A gate is always observed, so the two sides are compared below the library, in warm sandboxes. */
async function measureWarmGuard(fixture: Fixture): Promise<Metric> {
  const files = Array.from({ length: GUARD_CALL_COUNT }, (_, index) => fixture.writeFile(`rules/${index}`, "rule\n"));
  const guard = files.map((file, index) => (index % 2 ? `test -f ${file}` : `read -r rule <${file}`)).join(" && ");

  const samples: { observed: number[]; unobserved: number[] } = { observed: [], unobserved: [] };
  for (let round = 0; round < GUARD_ROUNDS; round++) {
    samples.observed.push(await timeWarmRun(fixture, guard, true));
    samples.unobserved.push(await timeWarmRun(fixture, guard, false));
  }
  const [observed, unobserved] = [computePercentiles(samples.observed), computePercentiles(samples.unobserved)];
  return {
    name: `Added to a warm guard with ${GUARD_CALL_COUNT} file calls`,
    value: observed.p50 - unobserved.p50,
    unit: "ms",
    atMost: 1,
    detail: `${(observed.p50 / unobserved.p50).toFixed(2)}x; ${formatTiming(observed)}; unobserved ${formatTiming(unobserved)}`,
  };
}

/**
 * Compares a Stop hook, fired through the library, with the same command in an unobserved sandbox. Both sides are warm,
 * since a sandbox's start would otherwise hide a tenth of the difference.
 */
async function measureStopHook(fixture: Fixture): Promise<Metric[]> {
  const { project, env, writeFile } = fixture;
  const file = writeFile("source.txt", "");
  const loop = `i=0; while [ $i -lt ${STOP_CALL_COUNT} ]; do test -f ${file} || exit; i=$((i + 1)); done`;
  const script = writeFile("hooks/scan.sh", `${loop}\n`);
  const config = writeFile("hooks.json", {
    hooks: { Stop: [{ hooks: [{ type: "command", command: `sh ${script}` }] }] },
  });
  await using resources = new AsyncDisposableStack();
  const hooks = resources.adopt(openHooks({ cwd: project, env, configs: [config] }), async (hooks) => {
    await hooks.close();
  });

  async function timeStopEvent(mustBeWarm: boolean): Promise<number> {
    const start = performance.now();
    const { runs } = await hooks.fire({ hook_event_name: "Stop", session_id: "bench", cwd: project });
    const durationMs = performance.now() - start;
    if (runs[0]?.exitCode !== 0 || (mustBeWarm && !runs[0].warm))
      throw new Error(`The Stop hook did not run as expected: ${JSON.stringify(runs)}`);
    await sleep(REFILL_WAIT_MS);
    return durationMs;
  }

  const samples: Record<"observed" | "steady" | "unobserved", number[]> = { observed: [], steady: [], unobserved: [] };
  while (samples.observed.length < REQUIRED_CLEAN_RUNS) samples.observed.push(await timeStopEvent(false));
  while (samples.steady.length < STOP_ROUNDS) {
    samples.steady.push(await timeStopEvent(true));
    samples.unobserved.push(await timeWarmRun(fixture, loop, false));
  }
  const observed = computePercentiles(samples.observed);
  const [steady, unobserved] = [computePercentiles(samples.steady), computePercentiles(samples.unobserved)];
  return [
    {
      name: `A Stop hook with ${STOP_CALL_COUNT} calls, steady state`,
      value: steady.p50 / unobserved.p50,
      unit: "x",
      atMost: 1.1,
      detail: `${formatTiming(steady)}; unobserved ${formatTiming(unobserved)}`,
    },
    {
      name: `Its mean, with one run in ${SAMPLING_INTERVAL} observed`,
      value: (steady.p50 + (observed.p50 - steady.p50) / SAMPLING_INTERVAL) / unobserved.p50,
      unit: "x",
    },
    {
      name: "Added to each call while that hook is observed",
      value: ((observed.p50 - steady.p50) * 1000) / STOP_CALL_COUNT,
      unit: "µs",
      detail: formatTiming(observed),
    },
  ];
}
