import { accessSync, constants } from "node:fs";
import { basename, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { resolvePackagePath } from "../../../../system/package.ts";
import { tryStat } from "../../../../system/stat.ts";
import { findCoveringRule, isWritable } from "../../../sandbox/access.ts";
import { PERL } from "../../../sandbox/seccomp/installer.ts";
import { getSyscallNumber } from "../../../sandbox/seccomp/syscalls.ts";
import type { SandboxSpec } from "../../../sandbox/spec.ts";
import { ES_MODULE_MARKER } from "../../compile-cache/standard-modules.ts";
import type { InterpreterCall } from "../interpreter-call.ts";
import { getPreloadRule, getPreloadVariables, isInstalledInterpreter, type PreloadContext } from "../preload.ts";
import { CLIENT_DIRECTORY, isTakeoverLikely, type LearnedStart } from "./history.ts";

type Variables = SandboxSpec["env"];

const STANDBY_DIRECTORY = "/run/hookcell/standby";
/** Allows for a version probe and the script, and bounds the memory of an idle sandbox. */
const MAX_STANDBY_COUNT = 2;
/** Matches shell code that captures an interpreter's path, which would be the client's, or may export PATH to the agent. */
const EXPOSES_CLIENT_PATH = /[(`]\s*(command +-[vV]|which|type +-\w+) +["']?(python|node)|_ENV_FILE\b/;

/**
 * Adds standbys to `warmSpec`: interpreters that are started as `starts` were, and wait until the hook makes the same
 * start. `mainCall` is the hook's command, if that is an interpreter. A shell finds the client on PATH, and Node's
 * `child_process` is redirected to it. Python closes the client's descriptors in its children, so it gets no standby.
 */
export function addStandbys(
  warmSpec: SandboxSpec,
  mainCall: InterpreterCall | undefined,
  starts: readonly LearnedStart[],
  context: PreloadContext,
): SandboxSpec {
  const { spec, sourceTexts } = context;
  const mainName = mainCall?.interpreter.name ?? "bash";
  const isShell = mainName === "bash";
  // The desktop channel waits for the processes that a run started, which a standby is not.
  if (mainName === "python" || spec.desktop || Object.keys(spec.env).some((name) => name.startsWith("PERL")))
    return warmSpec;
  if (isShell && sourceTexts.some((text) => EXPOSES_CLIENT_PATH.test(text))) return warmSpec;
  // The marker describes the hook's main script.
  const learnedModules = context.learnedModules.filter((name) => name !== ES_MODULE_MARKER);
  const standbys = starts
    .filter(({ call }) => !isShell || !call.words[0]?.includes("/"))
    // A cold run starts the hook's own interpreter too.
    .filter(({ call }) => !isDeepStrictEqual(call.code, mainCall?.code))
    .filter((start) => isTakeoverLikely(start) && isRepeatable(start, context))
    .flatMap((start) => {
      const preloadVariables = getPreloadVariables(start.call, start.cwd, {
        ...context,
        learnedModules: selectModules(start.call, learnedModules),
      });
      return preloadVariables ? [{ ...start, preloadVariables }] : [];
    })
    .slice(0, MAX_STANDBY_COUNT);
  if (standbys.length === 0 || !isClientExecutable()) return warmSpec;

  const programs = standbys.map(({ call }) => call.words[0] ?? "");
  const env = {
    ...warmSpec.env,
    // Perl would otherwise warn about a locale that is not installed.
    PERL_BADLANG: "0",
    ...(isShell
      ? { PATH: `${CLIENT_DIRECTORY}:${spec.env.PATH}` }
      : { HOOKCELL_STANDBY_PROGRAMS: programs.join("\n") }),
  };
  const standbyArguments = standbys.flatMap(({ path, cwd, call, variables, preloadVariables }) => [
    ...[path, cwd, call.argumentPattern],
    ...encodeList([...listEdits(env, spec.env), ...variables]),
    ...encodeList(listEdits({}, { ...preloadVariables, HOOKCELL_STANDBY: "1" })),
    ...encodeList(call.words),
  ]);
  const launcher = [PERL, `${STANDBY_DIRECTORY}/launch.pl`, `${getSyscallNumber("sendmsg")}`, `${standbys.length}`];
  const links = Array.from(new Set(programs.map((program) => basename(program))), (name) => ({
    path: `${CLIENT_DIRECTORY}/${name}`,
    target: `${STANDBY_DIRECTORY}/client.pl`,
  }));
  return {
    ...warmSpec,
    argv: [...launcher, ...standbyArguments, ...warmSpec.argv],
    env,
    access: [
      ...spec.access,
      getPreloadRule(),
      { kind: "support", path: STANDBY_DIRECTORY, source: resolvePackagePath("templates/standby") },
    ],
    symlinks: [...(warmSpec.symlinks ?? []), ...links],
  };
}

/** Each preloaded module also slows Python's exit, so a version probe gets only those that it names. */
function selectModules({ interpreter, code }: InterpreterCall, learnedModules: readonly string[]): readonly string[] {
  if (interpreter.name !== "python" || code.kind !== "inline") return learnedModules;
  const words = new Set(code.text.split(/\W+/));
  return learnedModules.filter((name) => words.has(name.replace(/\..*/, "")));
}

/** Whether `start` is fixed by the hook's approved code, so that neither a run nor an event can have supplied it. */
function isRepeatable({ call, path, realPath, cwd }: LearnedStart, { spec, sourceTexts }: PreloadContext): boolean {
  const { interpreter, code } = call;
  // A takeover needs node:ffi, which hookcell's own Node is known to have. The gateway can run a copy of that file.
  if (interpreter.name === "node" && tryStat(realPath)?.size !== tryStat(process.execPath)?.size) return false;
  // A version manager's `python` may be Python 2, which cannot run the preload script.
  if (basename(realPath) === "python") return false;
  if (!isInstalledInterpreter(path, spec) || (cwd !== spec.cwd && !isReadOnly(cwd, spec))) return false;
  if (code.kind === "inline") return sourceTexts.some((text) => text.includes(code.text));
  return code.kind === "stdin" || isReadOnly(resolve(cwd, code.path), spec);
}

/** An installer may drop the file's mode, or put the package on a `noexec` mount. */
function isClientExecutable(): boolean {
  try {
    accessSync(resolvePackagePath("templates/standby/client.pl"), constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

function isReadOnly(path: string, { access }: SandboxSpec): boolean {
  const rule = findCoveringRule(path, access);
  return rule !== undefined && rule.kind !== "cache" && !isWritable(rule);
}

/** Returns the edits, in the format of `launch.pl`, that turn the variables `from` into `to`. */
function listEdits(from: Variables, to: Variables): string[] {
  return [
    ...Object.keys(from).filter((name) => !Object.hasOwn(to, name)),
    ...Object.entries(to).flatMap(([name, value]) => (from[name] === value ? [] : [`${name}=${value}`])),
  ];
}

function encodeList(items: readonly string[]): string[] {
  return [String(items.length), ...items];
}
