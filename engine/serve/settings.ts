import type { Mode } from "../../extensions/api/index.ts";
import type { ThreadStartParams, TurnStartParams } from "../../schemas/generated/serve.js";
import { HookcellError } from "../../system/errors.ts";

/** A thread's access settings. A client sets `readOnly` and `plan` separately; both map to the host's plan mode. */
export interface Access {
  readOnly: boolean;
  plan: boolean;
  approvalPolicy: "on-request" | "never";
}

type Params = ThreadStartParams & Partial<TurnStartParams>;

/** Returns the access settings that `params` sets. Throws if `params` requests an unsupported feature. */
export function parseAccess(params: Params): Partial<Access> {
  // Disabling a plugin would also disable its guards, which only `hookcell disable` may do.
  if (params.disabledPluginIds?.length)
    throw createUnsupportedError('"disabledPluginIds"', "Disable the plugin in its agent's settings.");
  const { approvalPolicy, sandbox = null, sandboxPolicy, collaborationMode } = params;
  const sandboxMode = sandbox ?? sandboxPolicy?.type;
  const isSupportedPolicy = approvalPolicy === "on-request" || approvalPolicy === "never";
  if (!isSupportedPolicy && approvalPolicy !== undefined && approvalPolicy !== null) {
    const hint = 'Use "on-request" or "never". To be asked about more calls, add a PreToolUse hook that says "ask".';
    throw createUnsupportedError(`The approval policy ${JSON.stringify(approvalPolicy)}`, hint);
  }
  return {
    ...(isSupportedPolicy && { approvalPolicy }),
    ...(sandboxMode && { readOnly: sandboxMode === "read-only" || sandboxMode === "readOnly" }),
    ...(collaborationMode && { plan: collaborationMode.mode === "plan" }),
  };
}

export function getMode({ readOnly, plan }: Partial<Access>): Mode {
  return readOnly || plan ? "plan" : "default";
}

export function parseModelName(model: string): { modelProvider: string; model: string } {
  const [modelProvider = "", ...name] = model.split("/");
  return { modelProvider, model: name.join("/") };
}

export function createUnsupportedError(feature: string, hint: string): HookcellError {
  return new HookcellError("unsupported", `${feature} is not supported.`, hint);
}
