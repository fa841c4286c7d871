// Reads a `Job` from stdin, and prints its `JobResult`. `run-job.ts` starts it in a sandbox.
import { randomUUID } from "node:crypto";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { computePercentiles, repeatSequentially, withFixture } from "../measure.ts";
import {
  BURST_SIZE,
  type Comparison,
  type Cost,
  type Job,
  type JobResult,
  MEASUREMENTS,
  type Measurement,
  PAUSE_SECONDS,
  SEQUENCE_LENGTH,
} from "./case.ts";
import { installPlugins, runHookcell } from "./install.ts";
import { measurePssMb, openCpuCounter, waitUntilIdle } from "./resources.ts";
import { createSenders, type Sender } from "./senders.ts";

const SIDES = ["direct", "gateway"] as const;
/** Rounds in which the pool and the caches fill. */
const WARM_UP_ROUNDS = 4;
/** Exceeds the delay after which the daemon starts the next processes, which doubles after many concurrent runs. */
const REFILL_WAIT_MS = 120;

const { hooks, rounds, searchPath } = (await json(process.stdin)) as Job;
const payloads = new Map(Object.values(hooks).map(({ event, payload }) => [event, payload]));
const readCpuMs = openCpuCounter();
const expectedDecisions = new Map<string, string>();

async function sendEvents(send: Sender, sessionId = "bench"): Promise<void> {
  for (const [event, payload] of payloads) {
    const { decision, output } = await send(event, { ...payload, session_id: sessionId });
    const expected = expectedDecisions.getOrInsert(event, decision);
    if (decision !== expected) throw new Error(`Expected "${expected}" for ${event}, got "${decision}": ${output}`);
  }
}

const WORKLOADS: Record<Measurement, (send: Sender) => Promise<unknown>> = {
  single: sendEvents,
  paused: sendEvents,
  sequence: (send) => repeatSequentially(SEQUENCE_LENGTH, () => sendEvents(send))(),
  burst: (send) => Promise.all(Array.from({ length: BURST_SIZE }, () => sendEvents(send))),
  first: (send) => sendEvents(send, randomUUID()),
};

const result = await withFixture(async (fixture): Promise<JobResult> => {
  fixture.env.PATH = searchPath;
  await installPlugins(fixture, hooks);
  const senders = createSenders(fixture, hooks);

  async function compareSides(measurement: Measurement, roundCount: number): Promise<Comparison> {
    const samples: Record<keyof Comparison, Cost[]> = { direct: [], gateway: [] };
    for (let round = 0; round < roundCount; round++) {
      for (const side of SIDES) {
        if (measurement === "paused") await sleep(PAUSE_SECONDS * 1000);
        const [startCpuMs = 0, start] = [readCpuMs?.(), performance.now()];
        await WORKLOADS[measurement](senders[side]);
        const wallMs = performance.now() - start;
        if (side === "gateway") await sleep(REFILL_WAIT_MS);
        await waitUntilIdle();
        samples[side].push({ wallMs, cpuMs: readCpuMs && readCpuMs() - startCpuMs });
      }
    }
    return { direct: computeMedians(samples.direct), gateway: computeMedians(samples.gateway) };
  }

  // Some hooks refuse only the first call of a session.
  for (const side of SIDES)
    for (const [event, payload] of payloads) await senders[side](event, { ...payload, session_id: "bench" });
  await compareSides("single", WARM_UP_ROUNDS);
  const jobResult: JobResult = { comparisons: {}, memoryMb: 0 };
  for (const name of MEASUREMENTS) {
    if (!rounds[name]) continue;
    // A new session can have another decision than an old one.
    if (name === "first") expectedDecisions.clear();
    jobResult.comparisons[name] = await compareSides(name, rounds[name]);
    if (name === "single") jobResult.memoryMb = measurePssMb();
  }

  for (const { event, trigger, expectedText } of new Map(Object.values(hooks).map((h) => [h.event, h])).values()) {
    const direct = await senders.direct(event, { ...trigger, session_id: "bench" });
    const gateway = await senders.gateway(event, { ...trigger, session_id: "bench" });
    if (direct.decision !== gateway.decision || ![direct, gateway].every(({ output }) => output.includes(expectedText)))
      throw new Error(`Expected equal verdicts with "${expectedText}", got ${JSON.stringify({ direct, gateway })}.`);
  }
  for (const status of ["failed", "skipped"]) {
    const entry = await runHookcell(fixture, "log", "--status", status, "--limit", "1", "--json");
    if (entry) throw new Error(`Expected no ${status} run, got ${entry}`);
  }
  return jobResult;
});
process.stdout.write(JSON.stringify(result), () => process.exit(0));

function computeMedians(samples: readonly Cost[]): Cost {
  return {
    wallMs: computePercentiles(samples.map(({ wallMs }) => wallMs)).p50,
    cpuMs: readCpuMs && computePercentiles(samples.map(({ cpuMs = 0 }) => cpuMs)).p50,
  };
}
