import { USER_DIRECTORY_VARIABLES } from "../../agents/variables.ts";
import { type Agent, isAgent } from "../../schemas/dialects.ts";
import { HookcellError } from "../../system/errors.ts";
import type { Environment } from "../../system/paths.ts";

const FLAGGED_ENTRIES = ["managed", "exec", "mod"] as const;

/** The process that an agent started for a hook. */
export interface Caller {
  agent: Agent;
  cwd: string;
  /** Equal for callers with the same working directory and environment. */
  key: string;
  getEnv(): Environment;
  /** Returns a variable of the calling process, including one that `getEnv` omits. A project can set it. */
  getRawVariable?(name: string): string | undefined;
  /** Returns every variable of the calling process. */
  getRawEnv?(): Environment;
  /** What started the launcher: an entry at one settings level or of `hookcell exec`, or a mod. Otherwise `undefined`. */
  entry?: "user" | (typeof FLAGGED_ENTRIES)[number];
  /** The mod accepts `DELEGATE_RESPONSE`. */
  mayDelegate?: boolean;
  /** The request asks whether a plugin's mod is approved, and is not an event. */
  isModCheck?: boolean;
  /** The request is from the `--rewake` entry, which runs no hook and waits for a wake message. */
  isRewake?: boolean;
}

/** Variables that relocate hookcell's or an agent's files, or load code. A project can set any of them. */
const UNTRUSTED_VARIABLE_PATTERN = new RegExp(
  `^(HOME|PATH|NODE_OPTIONS|XDG_\\w+|HOOKCELL_\\w+|${USER_DIRECTORY_VARIABLES.join("|")})$`,
);

/**
 * Parses the NUL-separated fields of `header`: the working directory, `hook --host AGENT [FLAG | NAME=VALUE]…`,
 * an empty field, and the environment. `daemonEnv` and the arguments come from `install`, and take
 * precedence.
 */
export function parseCaller(header: string, daemonEnv: Environment): Caller {
  const end = `${header}\0`.indexOf("\0\0");
  const [cwd = "", command, flag, agent = "", ...rest] = header.slice(0, end).split("\0");
  if (command !== "hook" || flag !== "--host" || !isAgent(agent)) {
    throw new HookcellError(
      "usage",
      `Expected the launcher arguments "hook --host AGENT", got ${JSON.stringify([command, flag, agent].join(" ").trim())}.`,
      "Run hookcell install again.",
    );
  }
  const listVariables = () => parseVariables(header.slice(end).split("\0"));
  const listInheritedVariables = () => listVariables().filter(([name]) => !UNTRUSTED_VARIABLE_PATTERN.test(name));
  return {
    agent,
    cwd,
    key: header.replace("\0--may-delegate", ""),
    getEnv: () => ({
      ...Object.fromEntries(listInheritedVariables()),
      ...daemonEnv,
      ...Object.fromEntries(parseVariables(rest)),
    }),
    getRawVariable: (name) => listVariables().find(([candidate]) => candidate === name)?.[1],
    getRawEnv: () => Object.fromEntries(listVariables()),
    entry: FLAGGED_ENTRIES.find((name) => rest.includes(`--${name}`)) ?? "user",
    mayDelegate: rest.includes("--may-delegate"),
    isModCheck: rest.includes("--check-mod"),
    isRewake: rest.includes("--rewake"),
  };
}

function parseVariables(fields: readonly string[]): [string, string][] {
  return fields.flatMap((field) => {
    const separatorIndex = field.indexOf("=");
    return separatorIndex > 0 ? [[field.slice(0, separatorIndex), field.slice(separatorIndex + 1)]] : [];
  });
}
