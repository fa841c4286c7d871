import { resolve } from "node:path";
import type { ThreadListParams } from "../../../schemas/generated/serve.js";
import { resolveRealPath } from "../../../system/paths.ts";
import type { Server } from "../server.ts";
import { createUnsupportedError, parseModelName } from "../settings.ts";

const DEFAULT_PAGE_SIZE = 25;

/** Returns the thread ids of one page of `thread/list`. Threads have no names, so `searchTerm` applies to the first message. */
export function listThreadPage(
  { session, options }: Server,
  params: ThreadListParams,
): { ids: string[]; nextCursor: string | null } {
  const { cwd, searchTerm, includedThreadIds, excludedThreadIds, modelProviders, sourceKinds } = params;
  if (params.originators?.length) throw createUnsupportedError('"originators"', "Leave it out.");
  // No thread is archived, and all are reported with the same provider and source.
  const matchesAny =
    !params.archived &&
    (!modelProviders?.length || modelProviders.includes(parseModelName(options.model).modelProvider)) &&
    (!sourceKinds?.length || sourceKinds.includes("appServer"));
  const directories = cwd ? [cwd].flat().map((path) => resolveRealPath(resolve(options.cwd, path))) : undefined;

  const threads = matchesAny ? session.listThreads({ all: true }) : [];
  if (params.sortKey === "created_at") threads.sort((a, b) => b.createdAt - a.createdAt);
  if (params.sortDirection === "asc") threads.reverse();
  const offset = Number(params.cursor ?? 0);
  const limit = params.limit ?? DEFAULT_PAGE_SIZE;
  const ids = threads
    .values()
    .filter((thread) => directories?.includes(thread.cwd) ?? true)
    .map(({ id }) => id)
    .filter((id) => (includedThreadIds?.includes(id) ?? true) && !excludedThreadIds?.includes(id))
    .filter((id) => !searchTerm || session.readThreadHeader(id).firstMessage.includes(searchTerm))
    .drop(Math.min(offset, threads.length))
    .take(Math.min(limit, threads.length) + 1)
    .toArray();
  return { ids: ids.slice(0, limit), nextCursor: ids.length > limit ? String(offset + limit) : null };
}
