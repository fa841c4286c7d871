import type { Registered, SessionCall, ThreadInfo } from "../../../extensions/api/index.ts";
import { getErrorMessage } from "../../../system/errors.ts";
import type { Host } from "../state/host.ts";
import { createStores } from "../state/stores.ts";
import { callWithTimeout } from "./deadline.ts";
import { createContributorError } from "./dispatch.ts";

/** Calls every `sessionStop` contributor; failures become warnings. */
export async function notifySessionStop(host: Host): Promise<void> {
  for (const entry of host.registry.of("sessionStop")) {
    await callSessionContributor(host, entry, {}).catch((error) =>
      host.publish({ type: "warning", source: entry.extension, message: getErrorMessage(error) }),
    );
  }
}

/** Calls every `threadDelete` contributor. Rejects on the first failure. */
export async function notifyThreadDelete(host: Host, thread: ThreadInfo): Promise<void> {
  for (const entry of host.registry.of("threadDelete")) await callSessionContributor(host, entry, { thread });
}

async function callSessionContributor<Args extends object>(
  host: Host,
  entry: Registered<(call: NoInfer<Args> & SessionCall) => unknown>,
  args: Args,
): Promise<void> {
  const stores = createStores({ session: host.layer });
  const deadlineMs = entry.deadlineMs ?? host.limits.deadlineMs;
  await callWithTimeout(entry.callback, { ...args, stores }, { deadlineMs }).catch((cause) => {
    throw createContributorError(entry, cause);
  });
}
