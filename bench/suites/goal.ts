import { createSession } from "../../engine/host/index.ts";
import { scriptedModel } from "../../engine/testing/index.ts";
import { goal } from "../../extensions/goal/index.ts";
import { queue } from "../../extensions/queue/index.ts";
import { computePercentiles, type Fixture, formatTiming, type Suite, withFixture } from "../measure.ts";

const TURNS = 100;
const ROUNDS = 5;

const benchmarkGoal: Suite = () =>
  withFixture(async (fixture) => {
    const runs: Samples[] = [];
    for (let round = 0; round < ROUNDS; round++) runs.push(await runGoal(fixture));
    const gap = computePercentiles(runs.flatMap(({ gaps }) => gaps));
    return [
      {
        name: "from a turn's last reply to the next request",
        value: gap.p50,
        unit: "ms",
        atMost: 7,
        detail: formatTiming(gap),
      },
      {
        name: "prompt added by an automatic turn, at most",
        value: Math.max(...runs.flatMap(({ added }) => added)),
        unit: "bytes",
        atMost: 600,
        detail: "with a budget, and an objective of 4,000 characters",
      },
    ];
  });

export default benchmarkGoal;

interface Samples {
  gaps: number[];
  added: number[];
}

/**
 * Runs a persisted goal to its turn limit, with one tool call per turn. Each of `gaps` starts at a turn's last model
 * reply, so it includes persisting the reply, token accounting and evaluating the turn.
 */
async function runGoal({ project, env }: Fixture): Promise<Samples> {
  const times: number[] = [];
  const model = scriptedModel(({ index }) => {
    times.push(performance.now());
    return index % 2 === 0 ? { tool: "work", input: { n: index } } : ".";
  });
  const session = createSession({ model, cwd: project, env, extensions: [queue, goal] });
  const dynamicTools = [{ name: "work", description: "Works.", inputSchema: { type: "object" } }];
  const thread = await session.startThread({ dynamicTools, onDynamicCall: () => "Worked." });
  session.api(goal).start(thread.id, { objective: "Work. ".repeat(666), tokenBudget: 10_000_000 });
  await thread.settled();
  const finalGoal = session.api(goal).get(thread.id);
  await session.close();
  if (finalGoal?.turns !== TURNS)
    throw new Error(`The goal ended after ${finalGoal?.turns} turns: ${finalGoal?.reason}`);

  const sizes = model.requests.map(({ options }) => Buffer.byteLength(JSON.stringify([options.prompt, options.tools])));
  const getTurnDeltas = (values: number[]): number[] =>
    values.flatMap((value, index) => (index > 0 && index % 2 === 0 ? value - (values[index - 1] ?? value) : []));
  return { gaps: getTurnDeltas(times), added: getTurnDeltas(sizes) };
}
