import { json } from "node:stream/consumers";

const { tool_input } = await json(process.stdin);
if (tool_input.dollars > 100) {
  console.error("A refund over $100 needs a manager.");
  process.exitCode = 2;
}
