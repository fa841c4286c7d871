import { EMPTY_HOOK_RESULT, type HookResult, markFailed } from "../../../policies/hook-result.ts";
import { createSecretRedactor, type Redactor, redactAndTruncate } from "../../../system/redact.ts";
import type { Definition } from "../../discovery/declaration.ts";
import type { HttpHandler } from "../../discovery/handler-types.ts";
import { parseHookResult } from "../../output/read.ts";
import { getTimeoutMs } from "../../planning/hook-settings.ts";
import { getEffectiveVersion } from "../../session/resolve-hook.ts";
import { hasStrictOutput, redactResult } from "../result.ts";
import type { HandlerRunner } from "../runner.ts";
import { planRequest } from "./plan.ts";
import type { HttpResult } from "./send.ts";

/** Posts the payload to the hook's URL from this process. No code of the hook runs, so there is no sandbox. */
export const HTTP_RUNNER: HandlerRunner<HttpHandler> = {
  async run(handler, { hook }, { snapshot, input, signal }) {
    const startMark = performance.now();
    const plan = planRequest(handler, hook, snapshot);
    let hookResult: HookResult;
    if ("refusal" in plan) hookResult = markFailed(EMPTY_HOOK_RESULT, "not-started", plan.refusal);
    else {
      const { sendRequest } = await import("./send.ts");
      const limits = { timeoutMs: getTimeoutMs(hook), outputBytes: hook.policy.settings["limits.output_bytes"] };
      const response = await sendRequest(plan, input, limits, signal);
      const redactSecrets = createSecretRedactor(plan.secrets);
      const { definition } = getEffectiveVersion(hook);
      hookResult = redactResult(
        parseResponse(response, definition, hasStrictOutput(hook), redactSecrets),
        redactSecrets,
      );
    }
    return {
      hookResult,
      exitCode: hookResult.failure ? null : 0,
      durationMs: Math.round((performance.now() - startMark) * 10) / 10,
      stderr: "",
      warm: false,
      denials: [],
      monitoredPaths: [],
    };
  },
};

/** As in Claude Code, only a 2xx response has an effect, and its body must be empty or a JSON object. */
function parseResponse(
  response: HttpResult,
  { event, dialect }: Definition,
  isStrict: boolean,
  redactSecrets: Redactor,
): HookResult {
  if (response.kind === "failed") return markFailed(EMPTY_HOOK_RESULT, response.cause, response.detail);
  const stdout = response.body.trim();
  if (stdout && !stdout.startsWith("{")) {
    const excerpt = JSON.stringify(redactAndTruncate(redactSecrets(stdout), 80));
    return markFailed(EMPTY_HOOK_RESULT, "invalid-output", `Expected a JSON object as the response, got ${excerpt}.`);
  }
  return parseHookResult({ kind: "exited", code: 0, stdout, stderr: "" }, event, dialect, isStrict, redactSecrets);
}
