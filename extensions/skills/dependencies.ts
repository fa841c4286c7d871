import { escapeLine } from "../../system/escape.ts";
import type { McpServer, ThreadCall, Threads } from "../api/index.ts";
import type { Skill } from "./read.ts";

/** The user's answer for each server offered in one thread, keyed by server name. `null` means declined. */
export type ServerAnswers = Map<string, McpServer | null>;

/**
 * Asks the user once to connect each unconfigured remote server in `skill.servers`. Returns the names still missing.
 */
export async function requestMissingServers(
  skill: Skill,
  answers: ServerAnswers,
  threads: Threads,
  { thread, signal }: Pick<ThreadCall, "thread" | "signal">,
): Promise<string[]> {
  if (skill.servers.length === 0) return [];
  const configured = await threads.mcpServers(thread.rootId);
  const missing: string[] = [];
  for (const { name, url } of skill.servers) {
    const server = configured.find((entry) => entry.name === name)?.server;
    // Offer only remote servers, because a skill may not start a process. Never replace a server that awaits approval.
    if (!server && !answers.has(name) && /^[\w.-]{1,40}$/.test(name) && url && /^https?:\/\/\S+$/.test(url)) {
      const question = `The skill "${skill.name}" needs the MCP server "${name}". Connect this thread to ${url}?`;
      answers.set(name, (await threads.confirm(thread.id, question, { signal })) ? { url } : null);
    }
    if (server ? "skipped" in server : !answers.get(name)) missing.push(escapeLine(name, 60));
  }
  return missing;
}
