import { readInstallStatus } from "../../engine/gateway/install-status.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { adoptBeforeLaunch, createRefusal } from "./adoption-launch.ts";
import type { LaunchPlan } from "./launch-plans.ts";

/** A project's only means against the gateway is `features.hooks = false`, which `--enable hooks` overrides. */
export async function planCodexLaunch(session: HookSession, args: string[]): Promise<LaunchPlan> {
  await adoptBeforeLaunch(session, "codex");
  const { disabled } = readInstallStatus("codex", { env: session.env, cwd: "/" });
  if (disabled) throw createRefusal("codex", disabled.message);
  return { args: ["--enable", "hooks", ...args] };
}
