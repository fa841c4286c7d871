// The same agent, with the events around a turn. Usage, in this directory: node turn.ts
import { generateText, isStepCount, type ModelMessage } from "ai";
import { guardTools } from "hookcell/ai";
import { model, tools } from "./agent.ts";

const guard = guardTools(tools, { configs: ["hooks.json"] });
const messages: ModelMessage[] = [];

async function runTurn(prompt: string): Promise<string> {
  const promptVerdict = await guard.fire("UserPromptSubmit", { prompt });
  if (promptVerdict.outcome !== "proceed") return `Refused: ${promptVerdict.reason}`;
  messages.push({ role: "user", content: [prompt, ...promptVerdict.context].join("\n\n") });

  for (let stop_hook_active = false; ; stop_hook_active = true) {
    const stopWhen = [guard.stopped, isStepCount(20)];
    const result = await generateText({ model, messages, tools: guard.tools, stopWhen });
    messages.push(...result.responseMessages);
    if (guard.stopped(result)) return result.text;

    const stopVerdict = await guard.fire("Stop", { stop_hook_active, last_assistant_message: result.text });
    if (stopVerdict.outcome !== "block") return result.text;
    messages.push({ role: "user", content: `You are not done: ${stopVerdict.reason}` });
  }
}

console.log(await runTurn("Refund both orders."));
await guard.fire("SessionEnd", { reason: "other" });
await guard.close();
