import { existsSync } from "node:fs";
import { getUserConfigPaths } from "../../agents/locations.ts";
import { readInstallStatus } from "../../engine/gateway/install-status.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { AGENTS, type Agent } from "../../schemas/dialects.ts";
import { getErrorMessage, HookcellError } from "../../system/errors.ts";
import { findProgram } from "../doctor/version.ts";
import { printError } from "../terminal.ts";

/** Returns the agent that the command names, or else each agent that has a program, user settings or a gateway. */
export function findTargetAgents(session: HookSession): Agent[] {
  const { env, places, options } = session;
  if (options.host) return [options.host];
  const agents = AGENTS.filter(
    (agent) =>
      findProgram(agent, session) ||
      getUserConfigPaths(agent, places).some(existsSync) ||
      readInstallStatus(agent, { env, cwd: "/" }).level !== "none",
  );
  if (agents.length > 0) return agents;
  throw new HookcellError(
    "usage",
    "No agent is on the PATH, and none has settings.",
    `Install one, or name it: ${AGENTS.join(", ")}.`,
  );
}

/** Runs the steps of several agents, so that an error in one agent does not affect the others. */
export class AgentBatch {
  readonly #agents: readonly Agent[];
  readonly #failed = new Set<Agent>();

  constructor(agents: readonly Agent[]) {
    this.#agents = agents;
  }

  get exitCode(): number {
    return this.#failed.size > 0 ? 1 : 0;
  }

  /** Calls `step` for each agent that has not failed, and resolves to the results. A sole agent's error is thrown. */
  async run<T>(step: (agent: Agent) => T | Promise<T>): Promise<Map<Agent, T>> {
    const results = new Map<Agent, T>();
    for (const agent of this.#agents.filter((agent) => !this.#failed.has(agent))) {
      try {
        results.set(agent, await step(agent));
      } catch (error) {
        if (this.#agents.length === 1) throw error;
        this.#failed.add(agent);
        printError(`hookcell: ${agent}: ${getErrorMessage(error)}`);
      }
    }
    return results;
  }
}
