import { readFileSync } from "node:fs";
import type { Environment } from "../system/paths.ts";

/** Returns the /proc directory of the agent that started the launcher, or `undefined` outside the gateway. */
export function getAgentProcessDirectory(env: Environment): string | undefined {
  const pid = Number(env.HOOKCELL_AGENT_PID);
  return pid > 0 ? `/proc/${pid}` : undefined;
}

/** Returns the arguments of the agent that started the launcher, up to any `--`. Payloads do not reveal its flags. */
export function readAgentArguments(env: Environment): string[] {
  const args = readProcessFields(env, "cmdline").slice(1);
  return args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
}

/** Returns the variable `name` as that agent got it at its start, before any settings file could change it. */
export function readInitialVariable(env: Environment, name: string): string | undefined {
  return readProcessFields(env, "environ")
    .find((field) => field.startsWith(`${name}=`))
    ?.slice(name.length + 1);
}

function readProcessFields(env: Environment, name: "cmdline" | "environ"): string[] {
  const directory = getAgentProcessDirectory(env);
  try {
    return directory ? readFileSync(`${directory}/${name}`, "utf8").split("\0").slice(0, -1) : [];
  } catch {
    return [];
  }
}
