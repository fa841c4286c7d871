import { createSession } from "../../engine/host/index.ts";
import { scriptedModel } from "../../engine/testing/index.ts";
import { defineExtension, defineKey, defineTool, type Extension } from "../../extensions/api/index.ts";
import { computePercentiles, type Fixture, formatTiming, type Suite, withFixture } from "../measure.ts";

const STEPS = 25;
const ROUNDS = 20;

const benchmarkHost: Suite = () =>
  withFixture(async (fixture) => {
    const short: number[] = [];
    const long: number[] = [];
    await measureSteps(fixture, 1000);
    for (let round = 0; round < ROUNDS; round++) {
      short.push(...(await measureSteps(fixture, 0)));
      long.push(...(await measureSteps(fixture, 1000)));
    }
    const [emptyHistory, longHistory] = [computePercentiles(short), computePercentiles(long)];
    return [
      {
        name: "one stored step with a call, ten extensions",
        value: emptyHistory.p50,
        unit: "ms",
        atMost: 2,
        detail: formatTiming(emptyHistory),
      },
      {
        name: "the same at 1,000 items, as a multiple",
        value: longHistory.p50 / emptyHistory.p50,
        unit: "x",
        atMost: 3,
        detail: formatTiming(longHistory),
      },
    ];
  });

export default benchmarkHost;

/** Returns the intervals between model requests, in ms, after the history reaches `itemCount` items. */
async function measureSteps({ project, env }: Fixture, itemCount: number): Promise<number[]> {
  const times: number[] = [];
  const warmUp = itemCount / 2 + 1;
  const model = scriptedModel(({ index }) => {
    if (index >= warmUp) times.push(performance.now());
    return index < warmUp + STEPS ? { text: "Next, the tool.", tool: "tool_0", input: { n: index } } : "Done.";
  });
  const extensions = Array.from({ length: 10 }, (_, index) => createLoadExtension(index));
  const session = createSession({ model, cwd: project, env, extensions, limits: { stepsPerTurn: 1000 } });
  const { status, reason } = await (await session.startThread()).run("Go.");
  await session.close();
  if (status !== "completed") throw new Error(`The turn ended as ${status}: ${reason}`);
  return times.slice(1).map((time, index) => time - (times[index] ?? time));
}

/** Creates an extension with every per-step contributor kind, about half of them asynchronous. */
function createLoadExtension(index: number): Extension {
  const COUNT = defineKey("turn", () => ({ calls: 0 }));
  const tool = defineTool({
    name: `tool_${index}`,
    description: "Returns a line.",
    inputSchema: { type: "object", required: ["n"], properties: { n: { type: "integer" } } },
    run: ({ input }) => `Line ${input.n} of a result of ordinary length. `.repeat(5),
  });
  return defineExtension({
    name: `busy-${index}`,
    setup: () => ({
      worldState: async () => ({ state: "unchanged" }),
      tools: () => [tool],
      modelRequest: () => ({ temperature: 0 }),
      turnItem: async () => undefined,
      tokenUsage: async ({ stores }) => stores.get(COUNT).calls++,
      toolStart: ({ stores }) => stores.get(COUNT).calls++,
      toolFinish: async ({ stores }) => stores.get(COUNT).calls++,
    }),
  });
}
