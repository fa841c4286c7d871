import { availableParallelism } from "node:os";
import { memoizeByObject } from "../../system/memoize.ts";
import { PoolDepthEstimator } from "./pool-sizing.ts";
import { PooledSandbox, REFILL_DELAY_MS } from "./pooled-sandbox.ts";
import { SandboxProcess } from "./sandbox-process.ts";
import { selectBackend } from "./spawn.ts";
import type { SandboxSpec } from "./spec.ts";
import type { WarmRequest, WarmStrategy } from "./warm-strategy.ts";

const MAX_SIZE = 48;
/** Limits the sandboxes that are not the first for their spec. */
const MAX_SPARE_COUNT = 8;

/** Variables that make the dynamic loader or bash run the hook's code before the start barrier. */
const STARTUP_CODE_VARIABLES = /^(LD_(PRELOAD|AUDIT)|BASH_ENV|BASH_FUNC_.*|BASHOPTS|SHELLOPTS|SSH2?_CLIENT)$/;

interface PoolEntry {
  key: string;
  /** The key of the spec that `sandbox` was started with, which depends on what earlier runs loaded. */
  preloadedKey: string;
  /** The latest request for `key`. */
  request: WarmRequest;
  sandbox: PooledSandbox;
}

const getSpecKey = memoizeByObject((spec: SandboxSpec): string => JSON.stringify(spec));

/** Keeps a long-lived sandbox for each spec, whose server forks each run. Does not keep Node's event loop alive. */
export class SandboxPool implements WarmStrategy {
  /** Least recently used first. */
  readonly #entries = new Set<PoolEntry>();
  readonly #requests = new Map<string, WarmRequest>();
  readonly #depthEstimator = new PoolDepthEstimator();
  readonly #releasedOwners = new WeakSet<object>();
  #refillTimer: NodeJS.Timeout | undefined;

  supports(spec: SandboxSpec): boolean {
    const { features } = selectBackend(spec).backend;
    // A preloaded interpreter reads its preload script from a remapped path.
    if (!features.remapPaths || spec.background) return false;
    return !Object.keys(spec.env).some((name) => STARTUP_CODE_VARIABLES.test(name));
  }

  acquire(spec: SandboxSpec): SandboxProcess | undefined {
    const key = getSpecKey(spec);
    const entries = this.#findEntries(key).filter(({ sandbox }) => !sandbox.isBusy);
    const entry = entries.findLast(({ sandbox }) => sandbox.isReady) ?? entries[0];
    // A spare sandbox would not help one that lacks a CPU.
    this.#depthEstimator.recordRequest(key, Boolean(entry?.sandbox.isReady || entry?.sandbox.isForkDeferred));
    if (entry && this.#entries.delete(entry)) this.#entries.add(entry);
    return entry?.sandbox.takeProcess(entries.some(({ sandbox }) => sandbox.hasRecentRun));
  }

  replenish(request: WarmRequest): void {
    if (this.#releasedOwners.has(request.owner)) return;
    const key = getSpecKey(request.spec);
    const previousKey = request.previousSpec && getSpecKey(request.previousSpec);
    if (previousKey !== undefined && previousKey !== key) {
      this.#requests.delete(previousKey);
      for (const { sandbox } of this.#findEntries(previousKey)) sandbox.close();
    }
    for (const entry of this.#findEntries(key)) entry.request = request;
    if (this.#requests.size < MAX_SIZE) this.#requests.set(key, request);
    this.#refillTimer ??= setTimeout(() => this.#refillPool(), REFILL_DELAY_MS).unref();
  }

  async release(owner: object): Promise<void> {
    this.#releasedOwners.add(owner);
    const sandboxes = [...this.#entries].flatMap(({ request, sandbox }) => (request.owner === owner ? [sandbox] : []));
    for (const sandbox of sandboxes) sandbox.close();
    await Promise.all(sandboxes.map(({ isBusy, exited }) => isBusy || exited));
  }

  /** Serves the oldest entry of `#requests`. Ignores errors, which the next run reports when it starts cold. */
  async #refillPool(): Promise<void> {
    const [next] = this.#requests;
    if (next) {
      this.#requests.delete(next[0]);
      await this.#serveRequest(...next).catch(() => {});
    }
    this.#refillTimer = this.#requests.size > 0 ? setTimeout(() => this.#refillPool()).unref() : undefined;
  }

  async #serveRequest(key: string, request: WarmRequest): Promise<void> {
    if (this.#releasedOwners.has(request.owner)) return;
    const preloadedSpec = request.getPreloadedSpec();
    const preloadedKey = preloadedSpec ? getSpecKey(preloadedSpec) : key;
    for (const entry of this.#findEntries(key)) if (entry.preloadedKey !== preloadedKey) entry.sandbox.close();

    const options = { implementsBarrier: preloadedSpec !== undefined, isReusable: true };
    for (let count = this.#countMissingEntries(key); count > 0; count--) {
      const isValid = selectBackend(request.spec).backend.createValidator(request.spec);
      const firstProcess = await SandboxProcess.prepare(preloadedSpec ?? request.spec, options);
      const sandbox = new PooledSandbox(firstProcess, {
        isValid,
        isSaturated: () => this.#isSaturated(entry),
        onClose: (needsReplacement) => {
          this.#entries.delete(entry);
          if (needsReplacement) this.replenish(entry.request);
        },
      });
      const entry: PoolEntry = { key, preloadedKey, request, sandbox };
      this.#entries.add(entry);
      if (this.#releasedOwners.has(request.owner)) return sandbox.close();
      if (this.#entries.size > MAX_SIZE) [...this.#entries].find((other) => !other.sandbox.isBusy)?.sandbox.close();
    }
  }

  /** Counts the runs of the entries except `caller`. Events often come in pairs, so one counts for `REFILL_DELAY_MS` more. */
  #isSaturated(caller: PoolEntry): boolean {
    const isActive = ({ sandbox }: PoolEntry): boolean => sandbox.isBusy || sandbox.hasRecentRun;
    return [...this.#entries].filter((entry) => entry !== caller && isActive(entry)).length >= availableParallelism();
  }

  #findEntries(key: string): PoolEntry[] {
    return [...this.#entries].filter((entry) => entry.key === key);
  }

  #countMissingEntries(key: string): number {
    const entryCount = this.#findEntries(key).length;
    const spareCount = this.#entries.size - new Set(this.#entries.values().map((entry) => entry.key)).size;
    const allowedCount = MAX_SPARE_COUNT - spareCount + Number(entryCount === 0);
    return Math.min(this.#depthEstimator.getDepth(key) - entryCount, allowedCount);
  }
}
