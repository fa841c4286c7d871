import { isAbsolute } from "node:path";
import { ENV_FILE_VARIABLES } from "../../schemas/dialects.ts";
import { EVENTS } from "../../schemas/events.ts";
import { type Environment, resolveRealPath } from "../../system/paths.ts";
import { type AnyResolved, getEffectiveVersion } from "../session/resolve-hook.ts";
import type { Requirements } from "./preparation.ts";

/** A name for /dev/null by which observation recognizes a write to a withheld env file. */
export const DISCARDED_ENV_FILE = "/proc/self/root/dev/null";

/** The agent's shell sources an env file, so writing to one escapes the sandbox and needs the `rewrite` grant. */
export function planEnvFile(hook: AnyResolved, env: Environment): Requirements & { variables: Record<string, string> } {
  const { definition } = getEffectiveVersion(hook);
  const names = definition.kind === "hook" && EVENTS[definition.event].envFile ? ENV_FILE_VARIABLES : [];
  const variables: Record<string, string> = {};
  const paths: string[] = [];
  for (const name of names) {
    const value = env[name];
    const path = value && isAbsolute(value) && hook.grants.includes("rewrite") ? resolveRealPath(value) : undefined;
    variables[name] = path ?? (value ? DISCARDED_ENV_FILE : "/dev/null");
    if (path) paths.push(path);
  }
  return {
    access: paths.map((path) => ({ kind: "write", path })),
    preparation: paths.map((path) => ({ kind: "file", path, mode: 0o600 })),
    variables,
  };
}
