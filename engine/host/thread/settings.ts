import { isDeepStrictEqual } from "node:util";
import { getErrorMessage } from "../../../system/errors.ts";
import { callContributorOrWarn, getContributors } from "../contributors/dispatch.ts";
import { selectExtensionSettings } from "../state/extension-settings.ts";
import { deepFreeze } from "../state/stores.ts";
import type { ThreadState } from "../state/thread-state.ts";

/** Reloads a main thread's settings between turns. If loading fails, the previous settings stay in effect. */
export async function refreshSettings(thread: ThreadState): Promise<void> {
  if (thread.dependencies.parent) return;
  const before = thread.settings;
  try {
    thread.settings = deepFreeze(thread.host.readSettings());
  } catch (error) {
    thread.warnOnce(`Extensions keep their last settings. ${getErrorMessage(error)}`);
  }
  if (isDeepStrictEqual(before, thread.settings)) return;
  thread.system = undefined;
  for (const entry of getContributors(thread, "configChange")) {
    const previous = selectExtensionSettings(before, entry.extension);
    if (isDeepStrictEqual(previous, thread.getExtensionSettings(entry.extension))) continue;
    await callContributorOrWarn<"configChange">(thread, entry, { ...thread.call, previous });
  }
}
