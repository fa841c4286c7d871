// Refuses a forced git push. The payload and the answer get their types from the event's name.
// This copy of hookcell/hook travels with the hook, so it needs no install and its approval covers it.
import { on } from "./hookcell/hook.mjs";

const FORCED_PUSH = /\bgit [^;&|\n]*push( [^;&|\n]*)? (--force|-f)([\s;&|]|$)/;

on("PreToolUse", ({ tool_input }) => {
  if (FORCED_PUSH.test(tool_input.command ?? "")) {
    return { block: "A forced push can destroy other people's work. Use --force-with-lease." };
  }
});
