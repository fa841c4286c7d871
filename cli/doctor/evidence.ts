import { existsSync, globSync, statSync } from "node:fs";
import { join } from "node:path";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { getConversationDirectory } from "../../engine/gateway/conversations.ts";
import type { InstallStatus } from "../../engine/gateway/install-status.ts";
import { tryStat } from "../../system/stat.ts";

/** Whether one session of an agent called the gateway. */
export interface CallEvidence {
  sessionId: string;
  transcript: string;
  /** Milliseconds since the epoch. */
  startedAt: number;
  calledGateway: boolean;
}

/** The gateway keeps a conversation's records for 30 days, so an older transcript proves nothing. */
const MAX_AGE_MS = 28 * 24 * 3600 * 1000;

/** Returns the evidence of the latest session in `listCallEvidence`, if any. */
export function findCallEvidence(status: InstallStatus, directories: UserDirectories): CallEvidence | undefined {
  return listCallEvidence(status, directories)[0];
}

/**
 * Compares the agent's own record of its sessions with the gateway's, newest first. Omits sessions that started before
 * the files with the gateway's entries were last written.
 */
export function listCallEvidence({ agent, entryFiles }: InstallStatus, directories: UserDirectories): CallEvidence[] {
  const since = Math.max(Date.now() - MAX_AGE_MS, ...entryFiles.map((file) => tryStat(file, statSync)?.mtimeMs ?? 0));
  const { pattern, readId } = AGENT_DEFINITIONS[agent].sessionFiles;
  return globSync(pattern, { cwd: directories[agent] })
    .flatMap((name) => {
      const transcript = join(directories[agent], name);
      const startedAt = tryStat(transcript)?.birthtimeMs ?? 0;
      const sessionId = startedAt > since && readId(transcript);
      if (!sessionId) return [];
      const calledGateway = existsSync(getConversationDirectory(directories, agent, sessionId));
      return { sessionId, transcript, startedAt, calledGateway };
    })
    .sort((a, b) => b.startedAt - a.startedAt);
}
