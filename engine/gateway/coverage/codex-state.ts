import { basename, dirname, join, relative } from "node:path";
import { computeApprovalHash } from "../../../agents/codex/approval-hash.ts";
import { getApprovalKeySuffix } from "../../../agents/codex/settings.ts";
import { toRecord } from "../../../agents/plugins.ts";
import { readAgentArguments } from "../../../agents/process.ts";
import type { HandlerEntry } from "../../../agents/settings.ts";
import { type Declaration, getUnsupportedType } from "../../../hooks/discovery/declaration.ts";
import { getNestedValue } from "../../../system/json.ts";
import { isWithin, resolveRealPath } from "../../../system/paths.ts";
import { findHandlerEntry, findPluginId, type NativeSkip, type NativeStateReader } from "./native-state.ts";
import type { RouteContext } from "./route.ts";

/** Reads `hooks.state`, which Codex accepts only from the user's config.toml and from the active profile. */
export const readCodexState: NativeStateReader = (context, adoptedKeys) => {
  const { env, discovery, project } = context.config;
  const bypassesTrust = readAgentArguments(env).includes("--dangerously-bypass-hook-trust");

  function findSkip(hook: Declaration, entry: HandlerEntry, key: string): NativeSkip | undefined {
    const type = getUnsupportedType(hook);
    if (type && type !== "mcp_tool") return { kind: "off", reason: `Codex runs no "${type}" handlers` };
    if (hook.source === "project" && !isReadByCodex(hook.file))
      return { kind: "off", reason: `Codex reads a worktree's hooks from ${project.checkout}` };

    const profile = hook.profile ?? discovery.activeProfile;
    const profileState = profile ? toRecord(readHookStates(context, `${profile}.config.toml`)[key]) : {};
    const state = { ...toRecord(readHookStates(context)[key]), ...profileState };
    if (state.enabled !== false) return findTrustSkip(hook, entry, state);
    const isAdopted = adoptedKeys.has(key) && profileState.enabled !== false;
    const originalState = toRecord(toRecord(adoptedKeys.get(key)).original);
    const isOnlyAdopted = isAdopted && !findTrustSkip(hook, entry, originalState);
    return { kind: isAdopted ? "vacant" : "off", reason: "it is disabled in Codex", isOnlyAdopted };
  }

  function findTrustSkip(
    hook: Declaration,
    entry: HandlerEntry,
    state: Record<string, unknown>,
  ): NativeSkip | undefined {
    const isApproved = getUnsupportedType(hook)
      ? state.trusted_hash
      : state.trusted_hash === computeApprovalHash(entry);
    if (!isApproved && !bypassesTrust) return { kind: "vacant", reason: "it is not approved in Codex" };
    const isLoaded = !hook.base || isTrustedProject(context, hook.base);
    return isLoaded ? undefined : { kind: "vacant", reason: "Codex does not trust the project" };
  }

  function isReadByCodex(file: string): boolean {
    return project.root === project.checkout || !isWithin(file, project.root);
  }

  return (hook) => {
    const entry = findHandlerEntry(context, hook);
    if (!entry) return { skip: { kind: "vacant", reason: "Codex does not read its declaration" } };
    const key = findStateKey(context, hook, entry, Object.keys(readHookStates(context)));
    return { key, skip: findSkip(hook, entry, key) };
  };
};

/** Returns the `hooks.state` table of the user's file `name`. */
export function readHookStates({ config }: RouteContext, name = "config.toml"): Record<string, unknown> {
  const document = config.discovery.documents.get(join(config.places.codex, name));
  return toRecord(getNestedValue(document?.data, ["hooks", "state"]));
}

/** Returns the key of `entry`. Codex can spell the user directory with or without links, so `knownKeys` take precedence. */
export function findStateKey(
  context: RouteContext,
  hook: Declaration,
  entry: HandlerEntry,
  knownKeys: readonly string[],
): string {
  const { file, plugin, keyPath, source } = hook;
  const suffix = getApprovalKeySuffix(entry);
  if (source === "user") return findUserStateKey(file, suffix, knownKeys);
  if (!plugin) return file + suffix;
  const inlineIndex = keyPath.slice(0, -4).find((segment) => typeof segment === "number") ?? 0;
  const isInline = basename(file) === "plugin.json";
  const path = isInline ? `plugin.json#hooks[${inlineIndex}]` : relative(plugin.root, file);
  return `${findPluginId(context, hook)}:${path}${suffix}`;
}

export function findUserStateKey(file: string, suffix: string, knownKeys: readonly string[]): string {
  const isSameFile = (key: string): boolean =>
    key.endsWith(`/${basename(file)}${suffix}`) && resolveRealPath(dirname(key)) === resolveRealPath(dirname(file));
  return knownKeys.find(isSameFile) ?? file + suffix;
}

function isTrustedProject({ config, managed, unmanaged }: RouteContext, directory: string): boolean {
  const { project, places } = config;
  const documents = [...managed, ...unmanaged.filter(({ file }) => dirname(file) === places.codex)];
  const levels = [directory, project.root, project.checkout].flatMap((path) =>
    documents.toReversed().flatMap(({ data }) => getNestedValue(data, ["projects", path, "trust_level"]) ?? []),
  );
  return levels[0] === "trusted";
}
