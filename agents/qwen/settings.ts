import type { ConfigFile } from "../../system/config-file.ts";
import { getNestedValue } from "../../system/json.ts";
import type { AgentSettings } from "../settings.ts";

export const settings: AgentSettings = {
  disableHooks: { path: ["disableAllHooks"], value: true },
  managedFile: "settings.json",
  managedFileVariable: "QWEN_CODE_SYSTEM_SETTINGS_PATH",
  managedSettings: [{ path: ["disableAllHooks"], value: false }],
  getSkipReason: ({ handler }, _file, documents) =>
    handler.enabled === false || listDisabledNames(documents).includes(handler.name) ? "disabled" : undefined,
  // A key such as `v1:PreToolUse:Bash:HASH` disables one hook, and hookcell does not compute the hash.
  getHoldReason: ({ event, group }, documents) =>
    listDisabledNames(documents).some((name) => String(name).startsWith(`v1:${event}:${group.matcher || "*"}:`))
      ? 'a key in "hooks.disabled" may refer to it'
      : undefined,
  getSkillRestriction: () => undefined,
  listWritablePaths: () => ["/"],
};

function listDisabledNames(documents: readonly Pick<ConfigFile, "data">[]): unknown[] {
  return documents.flatMap(({ data }) => getNestedValue(data, ["hooks", "disabled"]) ?? []);
}
