import { basename } from "node:path";
import { memoizeByObject } from "../../system/memoize.ts";
import { type CallPath, listCallPaths } from "../planning/call-paths.ts";
import type { DenialContext } from "./context.ts";

const getCallPaths = memoizeByObject(({ payload = {}, workspace }: DenialContext): CallPath[] =>
  listCallPaths(payload, workspace.places.home),
);

/** Returns the real path of each existing file that the tool call in `context` names. */
export function listNamedFiles(context: DenialContext): string[] {
  return getCallPaths(context).flatMap(({ type, path }) => (type === "file" ? path : []));
}

export function isNamedByCall(path: string, context: DenialContext): boolean {
  return listNamedFiles(context).includes(path);
}

export function isNamedAfterSession(path: string, { payload }: DenialContext): boolean {
  const sessionId = payload?.session_id ?? "";
  return sessionId.length >= 8 && basename(path).includes(sessionId);
}

/** Whether the kernel visits `path` to resolve a file or directory that the tool call names. */
export function isOnCallPath(path: string, context: DenialContext): boolean {
  return getCallPaths(context).some(({ lookup }) => lookup.some((entry) => entry.path === path));
}
