import type { Providers, TurnError } from "../../../extensions/api/index.ts";
import type { ErrorCode } from "../../../system/error-codes.ts";
import { HookcellError } from "../../../system/errors.ts";
import type { Host } from "../state/host.ts";
import { classifyFailure, type ModelFailure } from "./failure.ts";
import { connectProvider } from "./resolve.ts";

const ERROR_CODES: Partial<Record<TurnError["kind"], ErrorCode>> = {
  auth: "provider-auth",
  "usage-limit": "provider-usage-limit",
  retryable: "provider-unavailable",
  refusal: "provider-refusal",
};

export function createProvidersCapability(host: Host): Providers {
  return {
    async withClient({ model = host.options.model, baseUrl }, sendRequest) {
      if (typeof model !== "string") {
        const problem = "The session's model was not given by name, so its credentials are unknown.";
        throw new HookcellError("bad-model", problem, "Set the extension's model to PROVIDER/NAME.");
      }
      let keysToRedact: Record<string, string> = {};
      try {
        const { keys, ...client } = await connectProvider(host, model, baseUrl);
        keysToRedact = keys;
        return await sendRequest(client);
      } catch (error) {
        throw error instanceof HookcellError
          ? error
          : toProviderError(classifyFailure(error, host.clock.now(), keysToRedact));
      }
    },
  };
}

/** Omits `cause`, which holds the unredacted response. */
function toProviderError({ kind, message, retryAt }: ModelFailure): HookcellError {
  const hint = retryAt === undefined ? "" : `Try again after ${new Date(retryAt).toJSON()}.`;
  return new HookcellError(ERROR_CODES[kind] ?? "provider-invalid-request", message, hint);
}
