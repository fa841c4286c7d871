import { AGENT_DEFINITIONS } from "./index.ts";

/** Returns the directories in which an agent may store the subagent transcripts of one conversation, and no other's. */
export function listSubagentDirectories(transcriptPath: string, sessionId: string): string[] {
  return Object.values(AGENT_DEFINITIONS).flatMap(
    ({ payload }) => payload.getSubagentDirectory?.(transcriptPath, sessionId) ?? [],
  );
}
