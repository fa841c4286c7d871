import { findProjectSettings, isReplacingHooksConfig } from "../../engine/gateway/coverage/gemini-state.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { adoptBeforeLaunch, createRefusal } from "./adoption-launch.ts";
import type { LaunchPlan } from "./launch-plans.ts";

/** No flag overrides a project's `hooksConfig`, so a project that defeats the gateway is refused. */
export async function planGeminiLaunch(session: HookSession, args: string[]): Promise<LaunchPlan> {
  const { context, disabled, directHooks, getAssignment } = await adoptBeforeLaunch(session, "gemini");
  const settings = findProjectSettings(context);
  if (isReplacingHooksConfig(settings))
    throw createRefusal("gemini", `"hooksConfig" in ${settings?.file} is not an object. Remove that setting.`);
  if (disabled) throw createRefusal("gemini", disabled.message);
  const exposed = directHooks.filter((hook) => hook.source !== "managed" && !getAssignment(hook)?.isExpected);
  const projectHook = exposed.find(({ source }) => source === "project");
  if (projectHook)
    throw createRefusal("gemini", `Hook ${projectHook.id} in ${projectHook.file} has another hook's name. Rename it.`);
  return { args };
}
