import type { Environment } from "../system/paths.ts";

/** A settings file that overrides a project's, and that a variable can replace for one process. */
export interface SystemSettings {
  getPath(env: Environment, managedDirectory: string): string;
  /** The top-level settings that keep hooks on. */
  overrides: Readonly<Record<string, unknown>>;
  /** Returns the variables with which the agent reads `copyPath` in place of `path`. */
  createRedirect(env: Environment, path: string, copyPath: string): Record<string, string>;
  /** With each of these flags, the agent runs no hook, whatever its settings are. */
  hooklessFlags: readonly string[];
}
