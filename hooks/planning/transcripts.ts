import { isAbsolute, join } from "node:path";
import { listSubagentDirectories } from "../../agents/transcripts.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { getFileType } from "../../system/stat.ts";
import type { AccessRule } from "../sandbox/access.ts";
import type { RunContext } from "./context.ts";

/** Returns the rules for the transcripts of the conversation of `payload` and of its subagents. */
export function getTranscriptRules({ payload }: RunContext, stateDirectory: string): AccessRule[] {
  const [transcript, agentTranscript] = [payload.transcript_path, payload.agent_transcript_path].map((path) =>
    path && isTranscriptFile(path) ? join(path) : undefined,
  );
  const directories = (transcript ? listSubagentDirectories(transcript, payload.session_id ?? "") : []).filter(
    (directory) => getFileType(directory) === "directory",
  );
  // A rule for `agentTranscript` would make each subagent's spec unique, and so prevent a warm start.
  const isListed = agentTranscript && directories.some((directory) => isWithin(agentTranscript, directory));
  return [transcript, isListed ? undefined : agentTranscript, ...directories].flatMap((path): AccessRule[] => {
    if (!path) return [];
    const source = resolveRealPath(path);
    if (isWithin(source, join(stateDirectory, "homes"))) return [];
    return [source === path ? { kind: "read", path } : { kind: "alias", path, source, writable: false }];
  });
}

/** A payload can contain any `path`, so only files named `*.jsonl` or `session-*.json` count. */
function isTranscriptFile(path: string): boolean {
  return isAbsolute(path) && /(\.jsonl|\/session-[^/]*\.json)$/.test(path) && getFileType(path) === "file";
}
