import type { HookResult } from "../../policies/hook-result.ts";
import type { Payload } from "../../schemas/generated/payload.js";
import { SOURCES } from "../../schemas/verdict.ts";
import type { Problem } from "../../system/errors.ts";
import { resolveRealPath } from "../../system/paths.ts";
import type { AgentView } from "../discovery/agent-view.ts";
import type { Config } from "../discovery/config.ts";
import type { AnyDeclaration, Declaration } from "../discovery/declaration.ts";
import type { HooksOptions } from "../discovery/hooks-options.ts";
import type { ProcessResult, SandboxSpec } from "../sandbox/spec.ts";
import { listCodePaths } from "../trust/code-paths.ts";
import { serializeDefinition } from "../trust/digest.ts";
import { GuardIndex } from "../trust/guard-index.ts";
import type { TrustStore } from "../trust/store.ts";

/** The options of a session that tests hooks in a temporary directory. */
export interface TrialOptions {
  /** Whether `configs` and `plugins` keep their declared dialect regardless of `host`. */
  keepDialects: boolean;
  /** Returns the grants with which `declaration` runs unapproved, or `undefined` if approval is required. */
  getGrants(declaration: AnyDeclaration): readonly string[] | undefined;
  /** Returns the input of the awaited hook `declaration`, given the `payload` in its dialect. */
  transformPayload?(declaration: Declaration, payload: Payload): Payload;
  /** Called for each awaited run, in declared order. */
  onRun?(run: TrialRun): void;
}

/** The result of one run, before grants and the failure policy apply. */
export interface TrialRun {
  declaration: Declaration;
  hookResult: HookResult;
  /** Absent if the hook is not a process. */
  processResult: ProcessResult | undefined;
}

/** The options that only hookcell's own commands set. */
export interface SessionOptions extends HooksOptions {
  trial?: TrialOptions;
  /** Absent where no agent is involved, as in the library and in hookcell's own host. */
  agentView?: AgentView | undefined;
  /** Returns `false` to exclude `declaration`. Unlike `include`, it can distinguish the hooks of one file. */
  includeHook?: (declaration: Declaration) => boolean;
  /** Returns the grants with which `declaration` runs unapproved, or `undefined` if approval is required. */
  getPresetGrants?: (declaration: AnyDeclaration) => readonly string[] | undefined;
  /** Transforms the sandbox spec of each run, to trace it or to add a test's dependencies. */
  transformSpec?: (spec: SandboxSpec, hookId: string) => SandboxSpec;
}

/**
 * A session's config and guards at one moment. An event uses one snapshot from start to end. A snapshot is replaced and
 * never modified, so it can key a cache.
 */
export interface ConfigSnapshot extends Config {
  readonly options: SessionOptions;
  readonly guards: GuardIndex;
  /** The declared hooks and the removed guards: most trusted source first, then in declared order. */
  readonly declarations: readonly Declaration[];
  readonly problems: readonly Problem[];
  /** The real paths of every hook's code and config, which no sandbox may modify. */
  getHookFiles(): readonly string[];
}

export function createSnapshot(config: Config, options: SessionOptions, store: TrustStore): ConfigSnapshot {
  const { managedConfig, discovery, project } = config;
  const appliesToAgent = ({ hosts }: Declaration): boolean => !options.host || !hosts || hosts.includes(options.host);
  const isIncluded = (declaration: Declaration): boolean => {
    const { source, owner, file, movedFrom } = declaration;
    return options.includeHook?.(declaration) ?? options.include?.({ source, owner, path: file, movedFrom }) ?? true;
  };

  const declared = [...managedConfig.declarations, ...discovery.declarations].filter(appliesToAgent);
  const guards = new GuardIndex({ store, project, discovery }, declared, appliesToAgent);
  // An agent that runs a plugin itself runs its current version, which replaces the removed guards.
  const removed = [...guards.removed.keys()].filter((guard) => !guard.plugin || isIncluded(guard));
  const distinct = new Map<string, Declaration>();
  for (const declaration of [...declared.filter(isIncluded), ...removed])
    distinct.getOrInsert(
      JSON.stringify([declaration.id, serializeDefinition(declaration.definition), declaration.payloadFields]),
      declaration,
    );

  let hookFiles: string[] | undefined;
  return {
    ...config,
    options,
    guards,
    declarations: [...distinct.values()].sort((a, b) => SOURCES.indexOf(a.source) - SOURCES.indexOf(b.source)),
    problems: [...managedConfig.problems, ...discovery.problems],
    getHookFiles: () => (hookFiles ??= listHookFiles(config)),
  };
}

function listHookFiles(config: Config): string[] {
  const { managedConfig, discovery } = config;
  const declared = [...managedConfig.declarations, ...discovery.declarations, ...discovery.servers];
  const configFiles = [...new Set(declared.map(({ file }) => file))].map(resolveRealPath);
  const codeFiles = declared.flatMap((declaration) => {
    try {
      return listCodePaths(declaration, config);
    } catch {
      // `resolveHook` reports this error for the one hook, so the other hooks are unaffected.
      return [];
    }
  });
  return [...new Set([...configFiles, ...codeFiles])];
}
