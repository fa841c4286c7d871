import type { UserDirectories } from "../../agents/user-directories.ts";
import { enablePathWatches } from "../../system/dependencies.ts";
import type { Environment } from "../../system/paths.ts";
import { type Config, loadConfig } from "../discovery/config.ts";
import { discoverHooks, listConfigOwners } from "../discovery/discover.ts";
import { loadManagedConfig, type ManagedConfig } from "../discovery/managed-config.ts";
import type { Project, ProjectContext } from "../discovery/project.ts";
import { RunLog } from "../log/writer.ts";
import { getSpillDirectory } from "../output/spill.ts";
import { SandboxPool } from "../sandbox/pool.ts";
import type { WarmStrategy } from "../sandbox/warm-strategy.ts";
import { CodeHashCache } from "../trust/hash-cache.ts";
import { TrustStore } from "../trust/store.ts";
import { type ConfigSnapshot, createSnapshot, type SessionOptions } from "./snapshot.ts";

/** Owns the databases of one agent session and reloads its config. The methods can be called in any order. */
export class HookSession implements ProjectContext {
  readonly options: SessionOptions;
  readonly env: Environment;
  readonly places: UserDirectories;
  readonly project: Project;
  readonly store: TrustStore;
  readonly hashCache: CodeHashCache;
  readonly log: RunLog;
  /** `undefined` if sandbox prewarming is disabled. */
  readonly warmStrategy: WarmStrategy | undefined;
  /** Aborting this controller cancels the running async hooks. */
  readonly closing = new AbortController();
  #config: Config;
  #snapshot: ConfigSnapshot | undefined;
  /** The generation of `store` when `#snapshot` was created. */
  #storeGeneration = 0;

  /** Pass `config` if it has already been loaded with `options`, and `warmStrategy` to share one between sessions. */
  constructor(
    options: SessionOptions,
    config = loadConfig(options, options.trial?.keepDialects),
    warmStrategy?: WarmStrategy,
  ) {
    this.options = options;
    this.warmStrategy = options.warm === false ? undefined : (warmStrategy ?? new SandboxPool());
    if (this.warmStrategy) enablePathWatches();
    this.env = config.env;
    this.project = config.project;
    this.places = { ...config.places, spill: getSpillDirectory(config.places, config.project.root) };
    this.#config = { ...config, places: this.places };
    this.store = new TrustStore(this.places);
    this.hashCache = new CodeHashCache(this.store, this);
    // Return no settings, which disables log export, in a trial session or if the policy cannot be read.
    this.log = new RunLog(this.places, () => {
      const { blockingProblems, policy } = this.#config.managedConfig;
      return options.trial || blockingProblems.length > 0 ? undefined : policy.settings;
    });
  }

  /** Returns the config with the current policy and managed hooks. Does not read `store`, which may be corrupt. */
  getConfig(): Config {
    if (this.#config.managedConfig.stamps.stale) this.#updateConfig({ managedConfig: this.#loadManagedConfig() });
    return this.#config;
  }

  /** Returns the result of `getConfig` combined with the guards in `store`. */
  getSnapshot(): ConfigSnapshot {
    if (this.store.closeIfStale()) this.#snapshot = undefined;
    const config = this.getConfig();
    if (!this.#snapshot) {
      if (config.discovery.complete) this.#storeGeneration = this.store.getGeneration();
      this.#snapshot = createSnapshot(config, this.options, this.store);
    }
    return this.#snapshot;
  }

  /** Updates the stored guard records, and returns the resulting snapshot. */
  synchronizeGuards(): ConfigSnapshot {
    const snapshot = this.getSnapshot();
    if (!snapshot.guards.synchronize()) return snapshot;
    this.#snapshot = undefined;
    return this.getSnapshot();
  }

  /** Runs `write` in a transaction of `store`. Later snapshots reflect the guards that `write` adds or deletes. */
  updateTrust<T>(write: () => T): T {
    const result = this.store.transaction(write);
    this.#snapshot = undefined;
    return result;
  }

  /** Also reloads the user's, the project's and the plugins' hooks, and the guards that other processes have stored. */
  refresh({ includeComponents = true } = {}): void {
    const { managedConfig, discovery } = this.#config;
    if (
      managedConfig.stamps.stale ||
      discovery.stamps.stale ||
      (includeComponents && discovery.componentStamps.stale)
    ) {
      const reloaded = this.#loadManagedConfig();
      this.#updateConfig({
        managedConfig: reloaded,
        discovery: discoverHooks(this.options, this.places, this.project, reloaded),
      });
    } else if (this.#snapshot && discovery.complete && this.store.getGeneration() !== this.#storeGeneration) {
      this.#snapshot = undefined;
    }
  }

  #loadManagedConfig(): ManagedConfig {
    return loadManagedConfig(listConfigOwners(this.options.host), this.places);
  }

  #updateConfig(changes: Partial<Config>): void {
    this.#config = { ...this.#config, ...changes };
    this.#snapshot = undefined;
  }
}
