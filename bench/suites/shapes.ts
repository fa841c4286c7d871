// Measures hooks of typical shapes through the gateway, relative to running them directly.
import type { HookCase, Job } from "../gateway/case.ts";
import { createMetrics, type Targets } from "../gateway/metrics.ts";
import { runJob, UV_DIRECTORY } from "../gateway/run-job.ts";
import { SHAPES } from "../gateway/shapes.ts";
import { type Metric, type SuiteOptions, selectCases } from "../measure.ts";

type ShapeName = keyof typeof SHAPES;
type Case = [hooks: Job["hooks"], rounds: Job["rounds"], targets: Targets];

const SPACED = { single: 9 };
const ALL_MEASUREMENTS = { single: 45, sequence: 9, burst: 3, first: 3 };
const NO_SLOWER = { minSpeedup: { single: 1 } };
const PYTHON_TARGETS = { minSpeedup: { single: 2, sequence: 2 }, maxCpuRatio: 0.7 };

/** The shapes of the 40 hooks: ten on each of four events. */
const SET_SHAPES: ShapeName[] = [
  ...(["small-shell", "small-shell", "bash-jq", "bash-jq", "small-python", "small-python"] as const),
  ...(["python-package", "small-node", "minified-module", "node-bootstrap"] as const),
];
const SET_EVENTS: Pick<HookCase, "event" | "payload" | "trigger">[] = [
  { event: "UserPromptSubmit", payload: { prompt: "Go on." }, trigger: { prompt: "forbidden" } },
  { ...SHAPES["bash-jq"], event: "PreToolUse" },
  { ...SHAPES["bash-jq"], event: "PostToolUse" },
  { event: "Stop", payload: {}, trigger: { last_assistant_message: "forbidden" } },
];

const defineCase = (name: ShapeName, rounds: Job["rounds"], targets: Targets): [string, Case] => [
  name,
  [{ [name]: SHAPES[name] }, rounds, targets],
];

const CASES = new Map<string, Case>([
  defineCase("small-python", ALL_MEASUREMENTS, PYTHON_TARGETS),
  defineCase("small-node", ALL_MEASUREMENTS, NO_SLOWER),
  defineCase("small-shell", ALL_MEASUREMENTS, { maxAddedMs: 5, maxCpuRatio: 4 }),
  defineCase("python-package", { ...SPACED, sequence: 3, first: 3 }, PYTHON_TARGETS),
  defineCase("python-wrapper", SPACED, NO_SLOWER),
  defineCase("minified-module", SPACED, NO_SLOWER),
  defineCase("node-bootstrap", SPACED, NO_SLOWER),
  defineCase("uv-script", SPACED, NO_SLOWER),
  defineCase("bash-jq", SPACED, {}),
  ["forty-hooks", [createHookSet(), { single: 3, first: 1 }, { maxMemoryMb: 300 }]],
]);

export default async function benchmarkShapes(options: SuiteOptions): Promise<Metric[]> {
  const metrics: Metric[] = [];
  for (const [name, [hooks, rounds, targets]] of selectCases(CASES, options)) {
    if (name === "uv-script" && !UV_DIRECTORY) {
      console.error(`${name} is not measured: uv is not on PATH.`);
      continue;
    }
    const result = await runJob(hooks, rounds, options);
    if (result) metrics.push(...createMetrics(name, result, targets));
  }
  return metrics;
}

function createHookSet(): Job["hooks"] {
  const hooks = SET_EVENTS.flatMap(({ event, payload, trigger }) =>
    SET_SHAPES.map((name) => ({ ...SHAPES[name], event, payload, trigger })),
  );
  return Object.fromEntries(hooks.map((hook, index) => [`plugin-${index}`, hook]));
}
