import type { Capabilities } from "./capabilities.ts";
import type { Contributors, Kind } from "./contributors.ts";

/** Code that runs in the host's process with the host's privileges. Only the embedding program can register one. */
export interface Extension<Api = unknown> {
  /**
   * Lower-case words joined by `-`. Identifies the extension's settings, state directory, context, tools and warnings.
   */
  readonly name: string;
  /**
   * If `true`, the extension is off for a thread unless its settings have `enabled: true`. While it is off, its commands
   * are refused, and only its `configChange`, `threadStop`, `threadDelete` and `sessionStop`
   * contributors are called.
   */
  readonly optional?: boolean;
  /** Timeouts in milliseconds, by contributor kind. Each overrides the session's default of ten seconds. */
  readonly deadlines?: Readonly<Partial<Record<Kind | "commands", number>>>;
  /** Runs once, when the session is created. Defer slow initialization until first use. */
  setup(capabilities: Capabilities): Contributors<Api>;
}

export function defineExtension<Api = undefined>(extension: Extension<Api>): Extension<Api> {
  return Object.freeze({ ...extension });
}
