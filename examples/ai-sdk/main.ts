// Usage, in this directory: node main.ts
import { generateText, isStepCount } from "ai";
import { guardTools } from "hookcell/ai";
import { model, tools } from "./agent.ts";

const guard = guardTools(tools, { configs: ["hooks.json"] }); // Without `configs`: the user's approved hooks.
const stopWhen = [guard.stopped, isStepCount(20)];
const { text } = await generateText({ model, prompt: "Refund both orders.", tools: guard.tools, stopWhen });
console.log(text);
await guard.close();
