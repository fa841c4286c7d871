import type { HookSession } from "../../hooks/session/session.ts";
import type { Agent } from "../../schemas/dialects.ts";
import { planClaudeLaunch } from "./claude-launch.ts";
import { planCodexLaunch } from "./codex-launch.ts";
import { planGeminiLaunch } from "./gemini-launch.ts";
import { planNativeLaunch } from "./native-launch.ts";

/** How `hookcell exec` starts one agent so that a project cannot turn the gateway off. */
export interface LaunchPlan {
  /** The agent's complete arguments, including the user's. */
  args: string[];
  /** Variables to add to the environment. */
  env?: Record<string, string>;
  /** Sentences to print before the agent starts. */
  notices?: string[];
  /** Deletes temporary files after the agent exits. */
  cleanUp?(): void;
}

type LaunchPlanner = (session: HookSession, args: string[], agent: Agent) => LaunchPlan | Promise<LaunchPlan>;

/** The agents that have a route of their own. */
const LAUNCH_PLANNERS: Readonly<Partial<Record<Agent, LaunchPlanner>>> = {
  claude: planClaudeLaunch,
  codex: planCodexLaunch,
  gemini: planGeminiLaunch,
};

/** Throws if the gateway cannot be guaranteed. `session` is for `agent`, in the working directory. */
export const planLaunch: LaunchPlanner = (session, args, agent) =>
  (LAUNCH_PLANNERS[agent] ?? planNativeLaunch)(session, args, agent);
