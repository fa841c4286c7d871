import { basename } from "node:path";
import { IMPORT_RULES_DIRECTORY } from "../../planning/import-rules.ts";
import type { SandboxSpec } from "../../sandbox/spec.ts";
import { ES_MODULE_MARKER, isNodeModule, isPythonModule } from "../compile-cache/standard-modules.ts";

/** The mount point of `templates/preload` in a sandbox. */
export const PRELOAD_DIRECTORY = "/run/hookcell/preload";

/** Describes how to start an interpreter before its event, and block it on the start barrier. */
export interface Interpreter {
  name: "python" | "node" | "bash";
  namePattern: RegExp;
  /** Whether the preloaded interpreter can fork each run. Node cannot: its threads and random state break in a child. */
  isForkable?: true;
  /** Matches the flag that precedes inline code. Absent if only a script reaches the start barrier. */
  inlineFlag?: RegExp;
  /** Matches the flags that do not affect the interpreter's startup sequence. */
  allowedFlags: RegExp;
  /** Matches the variables that would bypass the start barrier, or run code before it. */
  conflictingVariables: RegExp;
  /** Returns the modules to preload, given the `learnedModules` that earlier runs loaded in any language. */
  selectModules(learnedModules: readonly string[]): string[];
  getBarrierVariables(
    script: string,
    learnedModules: readonly string[],
    env: SandboxSpec["env"],
  ): Record<string, string>;
}

/** Returns the interpreter that the file name of `program` denotes. */
export function findInterpreter(program: string): Interpreter | undefined {
  return INTERPRETERS.find(({ namePattern }) => namePattern.test(basename(program)));
}

const INTERPRETERS: readonly Interpreter[] = [
  {
    name: "python",
    namePattern: /^python(3[\d.]*)?$/,
    isForkable: true,
    inlineFlag: /^-c$/,
    allowedFlags: /^-[uB]+$/,
    conflictingVariables: /^PYTHON(PATH|HOME|USERBASE|WARNINGS)$/,
    // Nearly every hook imports json, and nothing is learned where runs cannot be observed.
    selectModules: (learnedModules) => ["json", ...learnedModules.filter(isPythonModule)],
    getBarrierVariables: () => ({ PYTHONPATH: `${PRELOAD_DIRECTORY}:${IMPORT_RULES_DIRECTORY}` }),
  },
  {
    name: "node",
    namePattern: /^node(js)?$/,
    inlineFlag: /^(-e|--eval)$/,
    allowedFlags: /^--(no-warnings|no-deprecation|enable-source-maps)$/,
    conflictingVariables: /^NODE_OPTIONS$/,
    selectModules: (learnedModules) =>
      learnedModules.flatMap((name) => /^node:(.*)/.exec(name)?.[1] ?? []).filter(isNodeModule),
    getBarrierVariables(script, learnedModules, { NODE_OPTIONS }) {
      const isModule =
        /\.m[jt]s$/.test(script) || (/\.[jt]s$/.test(script) && learnedModules.includes(ES_MODULE_MARKER));
      const module = script.endsWith("ts") ? "preload.mts" : "preload.mjs";
      const [flag, ...files] = isModule ? ["--import", module] : ["--require", "precompile.cjs", "preload.cjs"];
      const option = files.map((file) => `${flag}=${PRELOAD_DIRECTORY}/${file}`).join(" ");
      return {
        NODE_OPTIONS: NODE_OPTIONS ? `${NODE_OPTIONS} ${option} ${flag}=${IMPORT_RULES_DIRECTORY}/restore.cjs` : option,
      };
    },
  },
  {
    name: "bash",
    namePattern: /^bash$/,
    allowedFlags: /^-[eu]+$/,
    conflictingVariables: /^POSIX(LY_CORRECT|_PEDANTIC)$/,
    selectModules: () => [],
    getBarrierVariables: () => ({ BASH_ENV: `${PRELOAD_DIRECTORY}/preload.bash` }),
  },
];
