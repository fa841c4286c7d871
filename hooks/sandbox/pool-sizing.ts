const MAX_DEPTH = 5;
const BURST_MS = 1000;
/** A depth that no miss has confirmed for this long falls back to 1. */
const DEPTH_LIFETIME_MS = 10 * 60_000;
const MAX_TRACKED_SPECS = 200;

/** Estimates how many concurrent sandboxes each spec needs, since one model response can contain several tool calls. */
export class PoolDepthEstimator {
  readonly #estimates = new Map<string, { depth: number; requestedAt: number; missedAt: number }>();

  getDepth(key: string): number {
    const estimate = this.#estimates.get(key);
    return estimate && performance.now() - estimate.missedAt < DEPTH_LIFETIME_MS ? estimate.depth : 1;
  }

  /** A miss within `BURST_MS` of the previous request for `key` increments its depth, up to `MAX_DEPTH`. */
  recordRequest(key: string, isHit: boolean): void {
    const requestedAt = performance.now();
    const previous = this.#estimates.get(key);
    const isBurstMiss = !isHit && previous !== undefined && requestedAt - previous.requestedAt < BURST_MS;
    if (!previous && this.#estimates.size >= MAX_TRACKED_SPECS) this.#estimates.clear();
    const depth = Math.min(MAX_DEPTH, this.getDepth(key) + Number(isBurstMiss));
    this.#estimates.set(key, { depth, requestedAt, missedAt: isBurstMiss ? requestedAt : (previous?.missedAt ?? 0) });
  }
}
