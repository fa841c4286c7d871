import { getNestedValue } from "../../system/json.ts";
import type { AgentSettings } from "../settings.ts";
import { findManagedOverride } from "./managed-sources.ts";

export const settings: AgentSettings = {
  disableHooks: { path: ["disableAllHooks"], value: true },
  managedFile: "managed-settings.json",
  managedSettings: [
    { path: ["allowManagedHooksOnly"], value: true },
    { path: ["disableAllHooks"], value: false },
    // A project could set this variable to a program, which would run instead of every hook.
    { path: ["env", "CLAUDE_CODE_SHELL_PREFIX"], value: "" },
  ],
  lockedFeatures: "the status line and the file suggestion command of users and projects, /goal, and users' mods",
  findManagedOverride,
  getSkipReason: () => undefined,
  getSkillRestriction({ name }, { user, project }) {
    const override = [...user, ...project]
      .map(({ data }) => getNestedValue(data, ["skillOverrides", name]))
      .findLast(Boolean);
    return override === "off" ? "disabled" : override === "user-invocable-only" ? "user-only" : undefined;
  },
  listWritablePaths: (getValues) =>
    getValues("sandbox.enabled").at(-1) === true &&
    getValues("sandbox.allowUnsandboxedCommands").at(-1) === false &&
    getValues("sandbox.excludedCommands").flat().length === 0 &&
    getValues("permissions.defaultMode").at(-1) !== "bypassPermissions"
      ? [getValues("sandbox.filesystem.allowWrite"), getValues("permissions.additionalDirectories")]
      : ["/"],
  sandboxHint: "set sandbox.enabled to true and sandbox.allowUnsandboxedCommands to false",
};
