import type { Agent } from "../../schemas/dialects.ts";
import type { SkipCause, Source, Trust } from "../../schemas/verdict.ts";
import type { Problem } from "../../system/errors.ts";
import { formatCommandLine, formatEventLabel } from "../discovery/declaration.ts";
import { flattenDefinition } from "../discovery/flat-definition.ts";
import { isAuditMode, toAuditedHook } from "./audit.ts";
import { type AnyResolved, createHookResolver, type ResolvedHook, type ResolvedServer } from "./resolve-hook.ts";
import type { HookSession } from "./session.ts";

export interface ListedHook {
  id: string;
  /** The event name in the hook's dialect. */
  event: string;
  matcher: string | null;
  command: string;
  source: Source;
  file: string;
  trust: Trust;
  /** The digest of the current version, as used by `trust --digest` and the policy's `allow`. */
  digest: string;
  /** The effective grants, including the defaults of `source`. */
  grants: string[];
  requested: string[];
  dialect: Agent;
  plugin: string | null;
  async: boolean;
  timeoutMs: number | null;
  /** The reason the hook is skipped, or `null` if the hook runs. */
  skip: SkipCause | null;
  /** Whether the hook was removed from `file`. A removed hook runs only to refuse, until the removal is accepted. */
  removed: boolean;
  unpinned: string[];
  /** Set in audit mode: the values that the enforced policy would give these fields. */
  enforced?: Pick<ListedHook, "skip" | "grants">;
}

export interface Listing {
  hooks: ListedHook[];
  /** MCP servers, which are approved like hooks. Each one's name is its `matcher`. */
  servers: ListedHook[];
  problems: Problem[];
}

/** Resolves every hook of `session`, rescanning its code. */
export function resolveAllHooks(session: HookSession): ResolvedHook[] {
  const snapshot = session.getSnapshot();
  return snapshot.declarations
    .map(createHookResolver(session, snapshot, { exact: true }))
    .filter(({ removed, trust }) => !(removed && trust === "untrusted"));
}

/** Like `resolveAllHooks`, but returns each hook as it runs in the policy's `mode`. */
export function resolveEffectiveHooks(session: HookSession): ResolvedHook[] {
  const snapshot = session.getSnapshot();
  const hooks = resolveAllHooks(session);
  if (!isAuditMode(snapshot)) return hooks;
  return hooks.filter(({ removed }) => !removed).map((hook) => toAuditedHook(session, snapshot, hook));
}

export function resolveAllServers(session: HookSession): ResolvedServer[] {
  const snapshot = session.getSnapshot();
  return snapshot.discovery.servers.map(createHookResolver(session, snapshot, { exact: true }));
}

export function buildListing(session: HookSession, hooks = resolveEffectiveHooks(session)): Listing {
  const unreadable = hooks.flatMap(({ declaration: { id, file }, unreadable: readError }): Problem[] =>
    readError
      ? [
          {
            code: "code-unreadable",
            file,
            line: null,
            message: `The code of hook ${id} cannot be read: ${readError}`,
            severity: "error",
          },
        ]
      : [],
  );
  return {
    hooks: hooks.map(toListedHook),
    servers: resolveAllServers(session).map(toListedHook),
    problems: [...session.getSnapshot().problems, ...unreadable],
  };
}

export function toListedHook({
  declaration,
  trust,
  digest,
  grants,
  skip,
  removed,
  current,
  audit,
}: AnyResolved): ListedHook {
  const { id, source, file, plugin, definition } = declaration;
  const { dialect, matcher, async, timeoutMs = null } = flattenDefinition(definition);
  return {
    id,
    event: formatEventLabel(definition),
    matcher,
    command: formatCommandLine(definition),
    source,
    file,
    trust,
    digest,
    grants,
    requested: definition.grants,
    dialect,
    plugin: plugin?.name ?? null,
    async,
    timeoutMs,
    skip: skip ?? null,
    removed,
    unpinned: current.code.unpinned,
    ...(audit && { enforced: { skip: audit.enforced.skip ?? null, grants: audit.enforced.grants } }),
  };
}
