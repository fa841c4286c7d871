import { defineExtension, defineSeed } from "../../extensions/api/index.ts";

export const INSTRUCTIONS = defineSeed("");

/** Appends the client's `baseInstructions` and `developerInstructions` to the thread's system prompt. */
export const clientInstructions = defineExtension({
  name: "client",
  setup: () => ({ threadContext: ({ stores }) => stores.get(INSTRUCTIONS) || undefined }),
});
