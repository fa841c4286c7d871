import { json } from "node:stream/consumers";
import { guardMasks } from "../../hooks/runtime/guard-masks.ts";
import type { GuardHandover } from "../../hooks/sandbox/backends/bubblewrap/guard-successor.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  usage: "guard-masks",
  description: "Started when hookcell exits before a hook's background processes. Keeps their masks mounted.",
  options: {},
  async run() {
    await guardMasks((await json(process.stdin)) as GuardHandover);
    return 0;
  },
});
