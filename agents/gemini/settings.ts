import { getNestedValue } from "../../system/json.ts";
import type { AgentSettings } from "../settings.ts";

export const settings: AgentSettings = {
  disableHooks: { path: ["hooksConfig", "enabled"], value: false },
  managedFile: "settings.json",
  managedFileVariable: "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
  managedSettings: [{ path: ["hooksConfig", "enabled"], value: true }],
  isReadOncePerProcess: true,
  getSkipReason({ handler }, _file, documents) {
    const names: unknown[] = documents.flatMap(({ data }) => getNestedValue(data, ["hooksConfig", "disabled"]) ?? []);
    return names.includes(handler.name ?? handler.command) ? "disabled" : undefined;
  },
  getSkillRestriction({ name }, { user, project }) {
    const names = [...user, ...project].flatMap(({ data }) => getNestedValue(data, ["skills", "disabled"]) ?? []);
    return names.some((entry) => String(entry).toLowerCase() === name.toLowerCase()) ? "disabled" : undefined;
  },
  // Gemini CLI's sandbox is a container in which hookcell runs too, so it cannot exclude hookcell's state.
  listWritablePaths: () => ["/"],
};
