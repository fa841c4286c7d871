// Your own model and tools go here. This model is scripted, so the example needs no key.
import { tool } from "ai";
import { scriptedModel } from "hookcell/testing";
import { z } from "zod";

export const model = scriptedModel([
  { tool: "refund", input: { order: "A-1", dollars: 20 } },
  { tool: "refund", input: { order: "B-2", dollars: 900 } },
  ({ messages }) => messages.flatMap(({ role, text }) => (role === "tool" ? text : [])).join("\n"),
]);

export const tools = {
  refund: tool({
    description: "Refunds an order.",
    inputSchema: z.object({ order: z.string(), dollars: z.number() }),
    execute: ({ order, dollars }) => `Refunded $${dollars} on ${order}.`,
  }),
};
