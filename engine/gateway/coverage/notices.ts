import { getUnsupportedType } from "../../../hooks/discovery/declaration.ts";
import { DIALECTS } from "../../../schemas/dialects.ts";
import { escapeLine } from "../../../system/escape.ts";
import type { ConversationStore } from "../conversation-store.ts";
import type { InstallStatus } from "../install-status.ts";

const MAX_LISTED_IDS = 5;

/** Returns the messages about exposed and stopped hooks that the conversation in `store` has not shown yet. A client has no route to bypass. */
export function takeCoverageNotices(status: InstallStatus, store: ConversationStore, isClient: boolean): string[] {
  const { agent, route, directHooks, nativeHooks, unreachableHooks } = status;
  const exposed = directHooks.filter(
    (hook) => hook.source !== "managed" && !getUnsupportedType(hook) && !route.assignRunner(hook).isExpected,
  );
  const stopped = nativeHooks.filter((hook) => route.assignRunner(hook).isStopped);
  const messages = [
    ...(route.bypassMessage && !isClient && exposed.length > 0
      ? [`${route.bypassMessage} Exposed: ${formatHookIds(exposed)}.`]
      : []),
    ...Map.groupBy(stopped, (hook) => route.assignRunner(hook).reason)
      .entries()
      .map(([reason, hooks]) => `Not run in ${DIALECTS[agent].title}, because ${reason}: ${formatHookIds(hooks)}.`),
    ...(route.adoptsHooks && status.disabled?.cause === "entry" ? [status.disabled.message] : []),
    ...unreachableHooks.map(({ message }) => message),
    ...(route.undiscoveredSkills ?? []).map(
      (name) =>
        `The hooks of the skill "${escapeLine(name, 100)}" do not run: hookcell does not read its location. Move the skill to the project's or your own skills directory.`,
    ),
  ];
  return takeUnshownNotices(messages, store);
}

/** Returns the `messages` that the conversation in `store` has not shown yet, and records them as shown. */
export function takeUnshownNotices(messages: readonly string[], store: ConversationStore): string[] {
  const shown = messages.length > 0 ? store.readRecords("notice") : [];
  const unshown = messages.filter((message) => !shown.includes(message));
  for (const message of unshown) store.addRecord("notice", message);
  return unshown;
}

export function formatHookIds(hooks: readonly { id: string }[]): string {
  const ids = hooks.slice(0, MAX_LISTED_IDS).map(({ id }) => id);
  const suffix = hooks.length > MAX_LISTED_IDS ? ` and ${hooks.length - MAX_LISTED_IDS} more` : "";
  return `${hooks.length === 1 ? "hook" : "hooks"} ${ids.join(", ")}${suffix} (see hookcell list)`;
}
