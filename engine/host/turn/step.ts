import { setImmediate } from "node:timers/promises";
import type { AssistantItem, RequestOptions, ToolOutcome, Usage } from "../../../extensions/api/index.ts";
import { callContributor, callContributorOrWarn, getContributors } from "../contributors/dispatch.ts";
import { ModelFailure } from "../model/failure.ts";
import type { Request } from "../model/request.ts";
import { getModelName } from "../model/resolve.ts";
import type { Reply } from "../model/stream.ts";
import { createStores, deepFreeze, type Layer } from "../state/stores.ts";
import type { Step, Turn } from "../state/turn.ts";
import { snapshotTools, type Toolset } from "../tools/snapshot.ts";
import { runCalls } from "./call.ts";
import { compactHistory, isWindowFull } from "./compact.ts";
import { addPendingContext, addStepContext, getSystemPrompt } from "./context.ts";
import { recordUsage } from "./sample.ts";
import { sampleWithImages } from "./sample-with-images.ts";

/** Runs one model request and its tool calls. Resolves to the calls' outcomes. */
export async function runStep(turn: Turn): Promise<ToolOutcome[]> {
  const { thread, signal } = turn;
  // Yields to the event loop, so that an interrupt is handled even if the model replies without I/O.
  await setImmediate();
  signal.throwIfAborted();
  if (isWindowFull(thread)) await compactHistory(turn, "auto");

  const layer: Layer = new Map();
  const stores = createStores({ session: thread.host.layer, thread: thread.layer, turn: turn.layer, step: layer });
  const step: Step = { ...turn.call, step: turn.steps + 1, stores };
  try {
    const { reply, tools } = await requestReply(turn, step).catch(async (error) => {
      if (!(error instanceof ModelFailure && error.kind === "context-overflow")) throw error;
      await compactHistory(turn, "auto");
      return requestReply(turn, step);
    });
    await commitReply(turn, step, reply).finally(() => recordUsage(turn, reply.usage));
    if (reply.finish === "content-filter") throw new ModelFailure("refusal", "The model refused to answer.");
    if (reply.finish === "length") {
      const message = `The model's reply was cut off at its output limit, after ${reply.usage.output} tokens.`;
      if (reply.calls.length === 0) throw new ModelFailure("output-limit", message);
      thread.warn(message);
    }
    return await runCalls(turn, step, tools, reply.calls);
  } finally {
    layer.clear();
  }
}

async function requestReply(turn: Turn, step: Step): Promise<{ reply: Reply & { usage: Usage }; tools: Toolset }> {
  const system = await getSystemPrompt(turn);
  await addStepContext(turn, step);
  const tools = await snapshotTools(turn, step);
  const options = await resolveRequestOptions(turn, step, tools);
  // Later calls to `inject` and `limitSteps` apply to the next step.
  addPendingContext(turn);
  turn.steps = step.step;
  const visibleTools = [...tools.values()].filter(({ refusal }) => !refusal).map(({ tool }) => tool);
  const modelRequest: Request = {
    kind: "sampling",
    system,
    prompt: turn.thread.history.prompt,
    tools: visibleTools,
    options,
  };
  return { reply: await sampleWithImages(turn, modelRequest), tools };
}

async function resolveRequestOptions(turn: Turn, step: Step, toolset: Toolset): Promise<RequestOptions> {
  const { thread, signal } = turn;
  const tools = [...toolset].flatMap(([name, { refusal }]) => (refusal ? [] : name));
  let options: RequestOptions = {};
  for (const entry of getContributors(thread, "modelRequest")) {
    const request = deepFreeze({ ...options, model: getModelName(thread), tools });
    const answer = await callContributor<"modelRequest">(thread, entry, { ...step, request }, signal);
    if (answer) options = { ...options, ...answer, headers: { ...options.headers, ...answer.headers } };
  }
  return options;
}

async function commitReply(turn: Turn, step: Step, { parts }: Reply): Promise<void> {
  for (const part of parts) {
    const item = { ...part, turnId: turn.info.id, step: step.step };
    if (item.type === "reasoning") turn.thread.commit({ ...item, type: "reasoning" });
    else if (item.text.trim()) await commitText(turn, step, { ...item, type: "assistant" });
  }
}

async function commitText(turn: Turn, step: Step, sampled: AssistantItem): Promise<void> {
  let item = deepFreeze(sampled);
  for (const entry of getContributors(turn.thread, "turnItem")) {
    const answer = await callContributorOrWarn<"turnItem">(turn.thread, entry, { ...step, item }, turn.signal);
    if (answer) item = deepFreeze({ ...item, text: answer.text });
  }
  turn.thread.commit(item);
  turn.reply = item.text;
}
