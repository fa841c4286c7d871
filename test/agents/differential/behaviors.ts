import * as fc from "fast-check";
import { type Agent, DIALECTS, getDialectEventName } from "../../../schemas/dialects.ts";
import { PHASES, type PhaseName } from "./phases.ts";

/** What a guard does in one case. */
export interface Behavior {
  exit?: number;
  stdout?: string;
  stderr?: string;
}

/** The placeholder for a reason that is unique to the case. */
export const REASON = "@REASON@";

/** Generates an exit code and the two streams: a JSON output in any dialect, mutated, encoded and put on a stream. */
export function createBehaviorArbitrary(agent: Agent, phase: PhaseName): fc.Arbitrary<Behavior> {
  const eventName = getDialectEventName(agent, PHASES[phase].event);
  const createSpecific = (fields) => ({ hookSpecificOutput: { hookEventName: eventName, ...fields } });
  const createPermission = (permissionDecision, fields = {}) =>
    createSpecific({ permissionDecision, permissionDecisionReason: REASON, ...fields });
  const rewrite = { [DIALECTS[agent].rewriteKey]: { command: "true" } };
  const phaseOutputs = {
    tool: [
      ...["deny", "deny", "ask", "defer", "allow"].map((decision) => createPermission(decision)),
      createPermission("allow", rewrite),
      createSpecific({ [DIALECTS[agent].rewriteKey]: {} }),
    ],
    permission: [...Array(12).fill({}), { interrupt: true }].map((fields) =>
      createSpecific({ decision: { behavior: "deny", message: REASON, ...fields } }),
    ),
    result: [createSpecific({ updatedToolOutput: { stdout: "redacted", stderr: "", interrupted: false } })],
  };
  const output = fc.constantFrom(
    ...[...Array(5).fill("block"), "deny", "ask", "allow", "approve"].map((decision) => ({ decision, reason: REASON })),
    { continue: false, stopReason: REASON },
    { continue: false, decision: "block", reason: REASON },
    createSpecific({ additionalContext: "Context" }),
    {},
    ...(phaseOutputs[phase] ?? []),
  );
  const mutation = preferDefault(
    (value) => value,
    (value) => ({ ...value, unknownKey: 1 }),
    (value) => ({ ...value, systemMessage: null }),
    (value) => ({ ...value, systemMessage: 1 }),
    (value) => ({ ...value, suppressOutput: true }),
    (value) => ({ ...value, reason: undefined }),
    (value) => ({ ...value, hookSpecificOutput: { ...value.hookSpecificOutput, hookEventName: undefined } }),
    (value) => ({ ...value, hookSpecificOutput: { ...value.hookSpecificOutput, hookEventName: "SessionStart" } }),
  );
  const encoding = preferDefault(
    (value) => JSON.stringify(value),
    (value) => `\n${JSON.stringify(value, null, 2)}\r\n`,
    (value) => JSON.stringify(JSON.stringify(value)),
    (value) => JSON.stringify(value).replaceAll('"de', '"\\u0064e'),
    (value) => `\uFEFF${JSON.stringify(value)}`,
    (value) => `[info] banner\n${JSON.stringify(value)}`,
    (value) => JSON.stringify(value).slice(0, -1),
    (value) => JSON.stringify([value]),
    () => REASON,
    () => REASON,
    () => "",
  );
  const streams = preferDefault(
    (text) => ({ stdout: text, stderr: REASON }),
    (text) => ({ stdout: text }),
    (text) => ({ stderr: text }),
    (text) => ({ stdout: "\n", stderr: text }),
  );
  const exit = fc.oneof(fc.constantFrom(0, 0, 2), fc.constantFrom(0, 0, 1, 1, 2, 2, 3, 42, 126, 127, 255));
  return fc
    .tuple(output, mutation, encoding, streams, exit)
    .map(([value, mutate, encode, toStreams, code]) => ({ exit: code, ...toStreams(encode(mutate(value))) }));
}

/** Generates `defaultValue` for two thirds of the samples, so that many outputs are valid refusals. */
function preferDefault(defaultValue, ...otherValues) {
  return fc.oneof({ arbitrary: fc.constant(defaultValue), weight: 2 }, fc.constantFrom(...otherValues));
}
