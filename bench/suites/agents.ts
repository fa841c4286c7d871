// Measures hook overhead per tool call in the real agents, both run directly and through the gateway.
import { setTimeout as sleep } from "node:timers/promises";
import { type Agent, DIALECTS } from "../../schemas/dialects.ts";
import { startDriver } from "../agents/driver.ts";
import type { Language } from "../guards.ts";
import { formatTiming, type Metric, measureInterleaved, repeatSequentially, type Timing } from "../measure.ts";

const ROUNDS = 40;

/** Lets the next sandboxes finish prewarming, so that they do not slow the following baseline call. */
const GAP_MS = 200;

/** Pairs of the number of consecutive calls in a burst and the number of rounds. */
const BURSTS = [
  [3, 9],
  [20, 3],
] as const;

type Timings = Record<"none" | "direct" | "gateway", Timing>;

const WORKLOADS: [Language, number][] = [
  ["Python", 1],
  ["Python", 5],
  ["Node", 1],
  ["Node", 5],
  ["shell", 1],
  ["shell", 5],
];

export default async function benchmarkAgents(): Promise<Metric[]> {
  const metrics: Metric[] = [];
  for (const agent of ["codex", "claude"] as const) {
    for (const [language, count] of WORKLOADS) metrics.push(...(await compareHookOverhead(agent, language, count)));
  }
  return [...metrics, await measureDaemonMemory()];
}

async function compareHookOverhead(agent: Agent, language: Language, count: number): Promise<Metric[]> {
  const guards = Array<Language>(count).fill(language);
  const [none, direct, gateway] = await Promise.all([
    startDriver(agent, [], false),
    startDriver(agent, guards, false),
    startDriver(agent, guards, true),
  ]);
  const spaced = await measureInterleaved(
    { none: none.callTool, direct: direct.callTool, gateway: gateway.callTool },
    { rounds: ROUNDS, warmUp: 5, gapMs: GAP_MS },
  );
  const burstTimings: [string, Timings][] = [];
  for (const [calls, rounds] of count === 1 ? BURSTS : []) {
    const bursts = {
      none: repeatSequentially(calls, none.callTool),
      direct: repeatSequentially(calls, direct.callTool),
      gateway: repeatSequentially(calls, gateway.callTool),
    };
    burstTimings.push([`${calls} in a row`, await measureInterleaved(bursts, { rounds, warmUp: 1, gapMs: GAP_MS })]);
  }
  await Promise.all([none, direct, gateway].map((driver) => driver.finish()));

  const name = `${DIALECTS[agent].title}, ${count} ${language} hook${count > 1 ? "s" : ""}`;
  const target = language === "shell" ? { atMost: 6 } : { atLeast: 2 };
  return [
    { ...createMetric(name, language, spaced), ...target },
    ...burstTimings.map(([load, timings]) => createMetric(`${name}, ${load}`, language, timings)),
  ];
}

function createMetric(name: string, language: Language, timings: Timings): Metric {
  const subtractBaseline = ({ p50, p99 }: Timing): Timing => ({
    p50: p50 - timings.none.p50,
    p99: p99 - timings.none.p50,
  });
  const [direct, gateway] = [subtractBaseline(timings.direct), subtractBaseline(timings.gateway)];
  const detail = `direct adds ${formatTiming(direct)}; hookcell adds ${formatTiming(gateway)}`;
  return language === "shell"
    ? { name: `${name}: more time`, value: gateway.p50 - direct.p50, unit: "ms", detail }
    : { name: `${name}: less time`, value: direct.p50 / gateway.p50, unit: "x", detail };
}

async function measureDaemonMemory(): Promise<Metric> {
  const driver = await startDriver(
    "claude",
    [...Array<Language>(5).fill("Python"), ...Array<Language>(5).fill("Node")],
    true,
  );
  await measureInterleaved({ call: driver.callTool }, { rounds: 10, gapMs: GAP_MS });
  await sleep(2000);
  const value = driver.measureDaemonPss();
  await driver.finish();
  return {
    name: "Resident process with ten warm hooks (PSS)",
    value,
    unit: "MB",
    atMost: 200,
    detail: "five Python, five Node",
  };
}
