import type { AgentSettings } from "../settings.ts";

export const settings: AgentSettings = {
  disableHooks: { path: ["disableAllHooks"], value: true },
  hasUnconditionalManagedHooks: true,
  managedFile: "policy.d/hookcell.json",
  // Copilot CLI skips a policy file that has no `version`, or that has an unknown key.
  managedSettings: [{ path: ["version"], value: 1 }],
  getSkipReason: () => undefined,
  getHoldReason: ({ handler }) =>
    JSON.stringify(handler).includes("COPILOT_HOOK_DIR")
      ? "it uses COPILOT_HOOK_DIR, which only Copilot CLI sets"
      : undefined,
  getSkillRestriction: () => undefined,
  listWritablePaths: () => ["/"],
};
