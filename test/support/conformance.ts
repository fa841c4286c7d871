import { readFileSync } from "node:fs";
import { join } from "node:path";
import { AGENTS } from "../../schemas/dialects.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { ROOT } from "./environment.ts";

const FIXTURE_DIRECTORY = join(ROOT, "test/fixtures/conformance");

/** Payloads that were recorded from the stdin of each agent's hooks, keyed by agent. */
export const PAYLOADS = JSON.parse(readFileSync(join(FIXTURE_DIRECTORY, "payloads.json"), "utf8"));

/** Hook outputs that were replayed against the real agents, each with its expected verdict (labelled by a model). */
export const CASES = AGENTS.flatMap((host) =>
  readFileSync(join(FIXTURE_DIRECTORY, `${host}.jsonl`), "utf8")
    .trim()
    .split("\n"),
).map((line) => JSON.parse(line));

export function getRecordedPayload(host, event, toolName?) {
  const { events, variants } = PAYLOADS[host];
  return variants[`${event} ${toolName}`] ?? variants[`${toolName} ${event}`] ?? events[event];
}

/** Creates a handler that sleeps for `sleepMs`, prints `stdout` and `stderr`, and ends with `signal` or code `exit`. */
export function createPrintingHandler({ stdout = "", stderr = "", exit = 0, sleepMs = 0, signal = "", ...fields }) {
  const quoteOutput = (value) => quoteShellWord(typeof value === "string" ? value : JSON.stringify(value));
  const steps = [
    sleepMs && `sleep ${sleepMs / 1000}`,
    stdout && `printf %s ${quoteOutput(stdout)}`,
    stderr && `printf %s ${quoteOutput(stderr)} >&2`,
    signal && `kill -${signal} $$`,
    `exit ${exit}`,
  ];
  return { command: steps.filter(Boolean).join("; "), ...fields };
}
