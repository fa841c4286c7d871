import { expect, test } from "vitest";
import { parseHookEvent } from "../../agents/event.ts";
import { mergeAnswers } from "../../hooks/output/native/answer.ts";
import { readNativeOutput } from "../../hooks/output/native/read-output.ts";
import { matchesNatively } from "../../hooks/tools/test/native/matcher.ts";
import { DIALECTS } from "../../schemas/dialects.ts";
import { CASES, getRecordedPayload } from "../support/conformance.ts";

const formatStream = (value) => (typeof value === "string" ? value : JSON.stringify(value));
// The order of context depends on which hook ends first.
const normalizeContext = (texts) => texts.flatMap((text) => text.trim() || []).sort();

function createProcessResult({ stdout = "", stderr = "", exit = 0, signal, sleepMs = 0, timeout = Infinity }, host) {
  const streams = { stdout: formatStream(stdout), stderr: formatStream(stderr) };
  const afterMs = timeout * DIALECTS[host].timeoutUnitMs;
  return sleepMs > afterMs
    ? { ...streams, kind: "timeout", afterMs }
    : { ...streams, kind: "exited", code: signal ? 137 : exit };
}

test.for(CASES)("the model of the agent alone gives the recorded result of $id", (recorded) => {
  const { host, toolName, matcher = null, hooks, observed } = recorded;
  const event = parseHookEvent(getRecordedPayload(host, recorded.event, toolName), host);
  const answers = hooks
    .filter((hook) => !hook.async && matchesNatively(matcher, event))
    .map((hook) => readNativeOutput(createProcessResult(hook, host), event.name, host, hook.onFailure));
  const { outcome, context, rewrites } = mergeAnswers(answers, event.name);

  expect(outcome).toBe(observed.outcome);
  expect(normalizeContext(context)).toEqual(normalizeContext(observed.context ?? []));
  if (observed.updatedInput) expect(rewrites).toContainEqual(observed.updatedInput);
  else expect(rewrites).toEqual([]);
});
