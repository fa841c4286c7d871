// Compiled by registry.test.ts against the built package. A line under @ts-expect-error that compiles fails the test.
import { defineExtension, defineKey, defineTool, TOOL_POLICY } from "hookcell/extension";

const THREAD = defineKey("thread", () => 0);
const TURN = defineKey("turn", () => 0);
const STEP = defineKey("step", (): string | undefined => undefined);

defineExtension({
  name: "types",
  setup: () => ({
    sessionStop({ stores }) {
      // @ts-expect-error no thread scope is active
      stores.get(THREAD);
    },
    threadIdle({ stores }) {
      stores.set(THREAD, stores.get(THREAD) + 1);
      // @ts-expect-error no turn scope is active
      stores.get(TURN);
      // @ts-expect-error the key holds a number
      stores.set(THREAD, "one");
    },
    turnStart({ stores }) {
      stores.insertIf(TURN, 1, (current) => current === 0);
      // @ts-expect-error no step scope is active
      stores.getOrInit(STEP, () => "a");
      // @ts-expect-error only the host sets a seed
      stores.set(TOOL_POLICY, stores.get(TOOL_POLICY));
    },
    toolFinish(call) {
      call.stores.getOrInit(STEP, () => call.outcome).toUpperCase();
      // @ts-expect-error the tool lifecycle has no payload
      call.input;
    },
  }),
});

defineTool({
  name: "add",
  description: "Adds one.",
  inputSchema: { type: "object", required: ["n"], properties: { n: { type: "number" } } },
  // @ts-expect-error inputSchema declares `n` as a number
  run: ({ input }) => input.n.toUpperCase(),
});
