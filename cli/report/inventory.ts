import { basename } from "node:path";
import { diffVersions, type FileChange } from "../../hooks/analysis/changes.ts";
import { readCurrentFiles, readSnapshotFiles, type SourceFile } from "../../hooks/analysis/sources.ts";
import { flattenDefinition } from "../../hooks/discovery/flat-definition.ts";
import { formatUnitSelector, getUnitPath } from "../../hooks/discovery/review-unit.ts";
import { getReferencedVariables } from "../../hooks/planning/environment.ts";
import { isUnsandboxed } from "../../hooks/planning/hook-settings.ts";
import { computeApprovalGrants } from "../../hooks/session/approvals.ts";
import { type ListedHook, toListedHook } from "../../hooks/session/listing.ts";
import { type AnyResolved, getEffectiveVersion } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import type { Pin } from "../../hooks/trust/code.ts";
import { expandRootPlaceholder, getPathRoots } from "../../hooks/trust/path-roots.ts";
import { maskCommand } from "../../policies/description.ts";
import { BASE_ACCESS, isCovered } from "../../policies/grant-coverage.ts";
import { resolveGrants } from "../../policies/grants.ts";
import { getRunnerFields, type RunnerFields } from "../runners.ts";
import { maskDefinition, maskFiles } from "./secrets.ts";
import { getUnsandboxedCause, type UnsandboxedCause } from "./unsandboxed.ts";

/** All hooks and MCP servers, with their pinned code. */
export interface Inventory {
  hooks: ReportedHook[];
  /** File lists by pin hash. Hooks that pin the same code share an entry. */
  code: Record<string, { name: string; hash: string }[]>;
}

export interface ReportedHook extends ListedHook, RunnerFields {
  /** The root of the hook's plugin, or else `file`. */
  unit: string;
  /** The arguments that select the hook's plugin or file in `hookcell trust`, quoted for a shell. */
  unitSelector: string;
  /** Why the hook runs outside the sandbox, or `null` if it does not. */
  unsandboxedCause: UnsandboxedCause | null;
  /** Digest of the version that runs, which differs from `digest` after an edit. `null` if the hook is skipped. */
  runningDigest: string | null;
  /** The hook's access when hookcell runs the hook: `project-read` and the grants. Empty if the hook is skipped. */
  reach: string[];
  /** Grants that approval would add to `reach`. */
  pendingReach: string[];
  /** Names of the inherited variables that the hook's code references, then `NAME=VALUE` for each declared variable. */
  variables: string[];
  pinned: { path: string; hash: string }[];
  /** Changes since the last approval. For a hook that was never approved, the scripts that the command references. */
  pending: FileChange[];
}

/** Reads the files of `pin` from the approved snapshot (`"copy"`) or from their original paths (`"disk"`). */
type PinReader = (hook: AnyResolved, pin: Pin, origin: "copy" | "disk") => SourceFile[];

const MAX_DIFF_LINES = 2000;

export async function buildInventory(session: HookSession, hooks: readonly AnyResolved[]): Promise<Inventory> {
  const inventory: Inventory = { hooks: [], code: {} };
  const readPinFiles = createPinReader(session);

  for (const hook of hooks) {
    const { declaration, approval, skip, trust, removed, policy } = hook;
    const { code, definition } = getEffectiveVersion(hook);
    for (const pin of code.pins) {
      inventory.code[pin.hash] ??= readPinFiles(hook, pin, approval ? "copy" : "disk").map(({ path, hash }) => ({
        name: path.slice(pin.path.length + 1) || basename(path),
        hash,
      }));
    }
    const expandPinPath = (path: string): string =>
      path.startsWith("{") ? expandRootPlaceholder(path, getPathRoots(declaration, session)) : path;
    const awaitsReview = !removed && (trust === "modified" || skip === "untrusted");
    const reach = skip ? [] : getHookAccess(session, hook);
    const grants = resolveGrants(declaration.source, computeApprovalGrants(session, hook, []), policy.forbidGrants);
    const accessAfterApproval = awaitsReview ? getHookAccess(session, { ...hook, grants }) : [];
    const entry = toListedHook(hook);
    const runnerFields = getRunnerFields(session, hook);
    inventory.hooks.push({
      ...entry,
      unit: getUnitPath(declaration),
      unitSelector: formatUnitSelector(declaration),
      unsandboxedCause: getUnsandboxedCause({ ...entry, ...runnerFields, reach }),
      command: maskCommand(entry.command),
      runningDigest: skip ? null : (approval ?? hook).digest,
      reach,
      pendingReach: accessAfterApproval.filter((grant) => !isCovered(grant, reach)),
      ...runnerFields,
      variables: [
        ...Object.keys(getReferencedVariables(session.env, code.names)),
        ...Object.entries(maskDefinition(flattenDefinition(definition)).env).map((pair) => pair.join("=")),
      ],
      pinned: code.pins.map(({ path, hash, isFolder }) => ({
        path: expandPinPath(path) + (isFolder ? "/" : ""),
        hash,
      })),
      pending: awaitsReview
        ? (await getPendingChanges(hook, readPinFiles)).map((change) => ({
            ...change,
            path: expandPinPath(change.path),
          }))
        : [],
    });
  }
  return inventory;
}

export function getHookAccess(session: HookSession, hook: AnyResolved): string[] {
  const { definition } = getEffectiveVersion(hook);
  // An HTTP server has no local process. The server receives only requests and the variables expanded in headers.
  if (definition.kind === "server" && definition.transport.type === "http") {
    const { url } = definition.transport;
    const host = URL.canParse(url) ? `network:${new URL(url).host}` : "network";
    return [host, ...hook.grants.filter((grant) => grant.startsWith("env:"))];
  }
  if (definition.kind === "hook" && definition.handler.type === "http")
    return hook.grants.filter((grant) => /^(network|env|approve|rewrite)\b/.test(grant));
  const grants = hook.grants.filter(
    (grant) => definition.kind === "hook" || (grant !== "approve" && grant !== "rewrite"),
  );
  return [...new Set([BASE_ACCESS, ...grants, ...(isUnsandboxed(session.getConfig(), hook) ? ["unsandboxed"] : [])])];
}

async function getPendingChanges(hook: AnyResolved, readPinFiles: PinReader): Promise<FileChange[]> {
  const { approval, current } = hook;
  const previousDefinition = flattenDefinition(getEffectiveVersion(hook).definition);
  const before = approval?.code.pins.flatMap((pin) => readPinFiles(hook, pin, "copy")) ?? [];
  const after = current.code.pins
    .flatMap((pin) => readPinFiles(hook, pin, "disk"))
    .filter((file) => approval || current.code.scripts.some(({ path }) => path === file.path));
  const changes = await diffVersions(
    { definition: maskDefinition(previousDefinition), files: before },
    { definition: maskDefinition(flattenDefinition(current.definition), previousDefinition), files: after },
  );
  return changes.map(({ lines, ...change }) => {
    const omittedCount = lines.length - MAX_DIFF_LINES;
    const notice =
      omittedCount > 0 ? [`@@ ${omittedCount} more lines. To read them: hookcell trust ${hook.declaration.id} @@`] : [];
    return { ...change, lines: [...lines.slice(0, MAX_DIFF_LINES), ...notice] };
  });
}

/** Returns a `PinReader` that caches files by `pin` and `origin`, because hooks can share a pin. */
function createPinReader({ places }: HookSession): PinReader {
  const cache = new Map<string, SourceFile[]>();
  return (hook, pin, origin) => {
    const key = JSON.stringify([pin, origin]);
    const current = { ...hook.current, code: { ...hook.current.code, pins: [pin] } };
    const files =
      cache.get(key) ??
      maskFiles(origin === "copy" ? readSnapshotFiles(places, current.code) : readCurrentFiles({ ...hook, current }));
    cache.set(key, files);
    return files;
  };
}
