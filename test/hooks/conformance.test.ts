import { afterAll, describe, test } from "vitest";
import { openHooks } from "../../hooks/runtime/index.ts";
import { CASES, createPrintingHandler, getRecordedPayload } from "../support/conformance.ts";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";

const fixture = createTestEnvironment({ cleanUp: afterAll });

describe.concurrent("output that was recorded against the real agents gets the expected verdict", () => {
  test.for(CASES)(
    "$id",
    async ({ id, host, event, toolName, matcher, hooks: handlers, expect: expected }, { expect }) => {
      const configPath = `~/configs/${CASES.findIndex((testCase) => testCase.id === id)}.json`;
      fixture.write({
        [configPath]: createHooksConfig(
          event,
          handlers.map((handler) => createPrintingHandler({ onFailure: "continue", ...handler })),
          { matcher },
        ),
      });
      const hooks = openHooks({
        cwd: fixture.project,
        env: fixture.env,
        host,
        configs: [fixture.path(configPath)],
        warm: false,
      });

      const verdict = await hooks.fire({
        ...getRecordedPayload(host, event, toolName),
        cwd: fixture.project,
        session_id: id,
      });
      await hooks.close();

      expect(verdict.outcome).toBe(expected.outcome);
      for (const reason of expected.reasons ?? []) expect(verdict.reason).toContain(reason);
      if ("updatedInput" in expected) expect(verdict.updatedInput).toEqual(expected.updatedInput);
      if (expected.context) expect(verdict.context).toEqual(expected.context);
    },
  );
});
