// Usage: npm run bench -- [SUITE…] [--case NAME]… [--measure NAME]… [--rounds N] [--plugins DIRECTORY]
// Exits non-zero if a target is missed.
import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { MEASUREMENTS } from "./gateway/case.ts";
import { assertKnownName, type Metric, type Suite } from "./measure.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    case: { type: "string", multiple: true },
    measure: { type: "string", multiple: true },
    rounds: { type: "string" },
    plugins: { type: "string" },
  },
});
for (const name of values.measure ?? []) assertKnownName("measurement", name, MEASUREMENTS);
if (!/^[1-9]\d*$/.test(values.rounds ?? "1"))
  throw new Error(`Expected a positive integer for --rounds, got "${values.rounds}".`);
const options = { ...values, rounds: Number(values.rounds) || undefined };

const suiteNames = readdirSync(new URL("suites", import.meta.url)).map((file) => file.replace(/\.ts$/, ""));
const selectedNames = positionals.length > 0 ? positionals : suiteNames;

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`);
for (const name of selectedNames) {
  assertKnownName("suite", name, suiteNames);
  const suite: { default: Suite } = await import(`./suites/${name}.ts`);
  console.log(`\n${name}`);
  for (const metric of await suite.default(options)) printMetric(metric);
}

function printMetric({ name, value, unit, atMost, atLeast, detail = "" }: Metric): void {
  const target = atMost !== undefined ? `≤ ${atMost}` : atLeast !== undefined ? `≥ ${atLeast}` : "";
  const isTargetMet = value <= (atMost ?? Number.POSITIVE_INFINITY) && value >= (atLeast ?? Number.NEGATIVE_INFINITY);
  if (!isTargetMet) process.exitCode = 1;
  const metric = `${value.toFixed(value >= 100 ? 0 : unit === "x" ? 2 : 1)} ${unit}`;
  console.log(
    `  ${name.padEnd(58)}${metric.padStart(11)}  ${(target && `${target} ${isTargetMet ? "met" : "MISSED"}`).padEnd(14)}${detail}`,
  );
}
