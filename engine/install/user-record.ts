import type { HandlerEntry } from "../../agents/settings.ts";
import { sha256 } from "../../system/hash.ts";
import { listHandlerEntries } from "../gateway/handler-entries.ts";
import { type FileEdit, readTextFile } from "./files.ts";
import { createRecordEdit, readRecord } from "./record.ts";
import { type InstallState, readInstallState } from "./state.ts";

/**
 * Returns the edits that restore the agent's original files, or `undefined` if the files or the moved hooks were
 * edited.
 */
export function listRestoreEdits({ agentFiles, movedEntries, recordPath }: InstallState): FileEdit[] | undefined {
  const record = readRecord(recordPath);
  const isUnmodified =
    record?.moved === hashEntries(movedEntries) &&
    record.files.every(({ path, after }) => agentFiles.some((file) => file.path === path && file.text === after));
  return isUnmodified
    ? record.files.map(({ path, before, after }) => ({ path, before: after, after: before, mode: 0o600 }))
    : undefined;
}

/** Builds the edit that records a completed install. `state` must have been read before the install. */
export function createInstallRecordEdit(state: InstallState): FileEdit {
  const { agent, env, settings, agentFiles, recordPath } = state;
  const moved = hashEntries(readInstallState(agent, env).movedEntries);
  const isFirstInstall =
    state.movedEntries.length === 0 && !listHandlerEntries(settings.data).some(({ isGateway }) => isGateway);
  const restoreEdits = moved === hashEntries(state.movedEntries) ? listRestoreEdits(state) : undefined;
  const originals = isFirstInstall ? agentFiles : restoreEdits?.map(({ path, after }) => ({ path, text: after }));
  const files = originals?.map(({ path, text }) => ({ path, before: text, after: readTextFile(path) }));
  return createRecordEdit(recordPath, files && { files, moved });
}

function hashEntries(entries: readonly HandlerEntry[]): string {
  return sha256(JSON.stringify(entries.map(({ event, group, handler }) => [event, group, handler])));
}
