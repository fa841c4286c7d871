import type { Agent } from "../schemas/dialects.ts";
import { claude } from "./claude/index.ts";
import { codex } from "./codex/index.ts";
import { copilot } from "./copilot/index.ts";
import type { AgentDefinition } from "./definition.ts";
import { gemini } from "./gemini/index.ts";
import { qwen } from "./qwen/index.ts";

/** In order of precedence: a plugin with several manifests has the dialect of the first. */
export const AGENT_DEFINITIONS: Readonly<Record<Agent, AgentDefinition>> = { claude, codex, gemini, copilot, qwen };

/** Returns the union of the values that `select` returns for each agent. */
export function collectFromAgents<T>(select: (definition: AgentDefinition, agent: Agent) => T | readonly T[]): T[] {
  const entries = Object.entries(AGENT_DEFINITIONS) as [Agent, AgentDefinition][];
  return [...new Set(entries.flatMap(([agent, definition]) => select(definition, agent)))];
}
