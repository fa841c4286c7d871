import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { sha256 } from "../../../system/hash.ts";
import { memoizeByObject } from "../../../system/memoize.ts";
import type { Observation } from "../../sandbox/observation.ts";
import { runInSandbox } from "../../sandbox/run.ts";
import type { SandboxSpec } from "../../sandbox/spec.ts";
import { getEffectiveVersion, type ResolvedHook } from "../../session/resolve-hook.ts";
import type { HookSession } from "../../session/session.ts";
import { getCompiledCodeDirectory, readCacheIndex, writeCacheIndex } from "../../trust/compile-caches.ts";
import { type Compiler, createCompilerSpec, findCompiler } from "./compiler.ts";
import { findLoadedCode, isSnapshotFile } from "./learn.ts";
import { COMPILED_DIRECTORY, getHookCacheDirectory, listPinHashes } from "./mount.ts";

/** Lets the response go first, and is shorter than the delay after which the pool starts the next interpreter. */
const LEARN_DELAY_MS = 20;
/** These limits bound the work that a hook can cause with false reports. */
const MAX_MODULE_COUNT = 200;
const MAX_FILE_COUNT = 2000;
const MAX_INTERPRETER_COUNT = 64;
const MAX_BUILD_COUNT = 16;
const BUILD_OPTIONS = { timeoutMs: 60_000, outputBytes: 65_536 };

const limitBuilds = pLimit(1);
const getBackgroundWork = memoizeByObject((_: HookSession) => ({
  controller: new AbortController(),
  tasks: new Set<Promise<unknown>>(),
}));

/** In the background, records what a run of `spec` loaded, and compiles what the cache of `hook` lacks. */
export function fillCompileCache(
  session: HookSession,
  hook: ResolvedHook,
  spec: SandboxSpec,
  observation: Observation | undefined,
): void {
  if (!observation || !session.warmStrategy || !spec.access.some(({ path }) => path === COMPILED_DIRECTORY)) return;
  const { controller, tasks } = getBackgroundWork(session);
  const task = sleep(LEARN_DELAY_MS, undefined, { ref: false, signal: controller.signal })
    .then(() => learnFromRun(session, hook, spec, observation))
    .catch(() => {}) // Runs work without the cache.
    .finally(() => tasks.delete(task));
  tasks.add(task);
}

/** Cancels the background work of `session`, and resolves once it has ended. */
export async function cancelCacheFills(session: HookSession): Promise<void> {
  const { controller, tasks } = getBackgroundWork(session);
  controller.abort();
  await Promise.all(tasks);
}

async function learnFromRun(
  session: HookSession,
  hook: ResolvedHook,
  spec: SandboxSpec,
  { paths }: Observation,
): Promise<void> {
  const directory = getHookCacheDirectory(session, hook);
  const loaded = findLoadedCode(paths);
  if (Object.values(loaded).every(({ size }) => size === 0)) return;
  const index = readCacheIndex(directory);
  const newFiles = [...loaded.files.difference(new Set(index.files))].filter((path) =>
    isSnapshotFile(path, spec.access),
  );
  const files = [...index.files, ...newFiles].slice(0, MAX_FILE_COUNT);
  const modules = [...new Set(index.modules).union(loaded.modules)].slice(0, MAX_MODULE_COUNT);
  const snapshots = listPinHashes(getEffectiveVersion(hook).code);
  if (files.length > index.files.length || modules.length > index.modules.length)
    writeCacheIndex(directory, { ...index, snapshots, files, modules });

  for (const path of [...loaded.interpreters].slice(-MAX_INTERPRETER_COUNT)) {
    const compiler = findCompiler(path, spec, session);
    if (compiler) await buildCache(compiler, spec, directory, getBackgroundWork(session).controller.signal);
  }
}

/** Compiles the files in the index, unless this version of `compiler` has done so. */
async function buildCache(
  compiler: Compiler,
  spec: SandboxSpec,
  directory: string,
  signal: AbortSignal,
): Promise<void> {
  const { filePattern, supportFiles } = compiler.language;
  const { files, builds } = readCacheIndex(directory);
  const paths = files.filter((path) => filePattern.test(path));
  const codeDirectory = getCompiledCodeDirectory(directory);
  // A build does not count if `codeDirectory` has been recreated since it started.
  const { ino, birthtimeMs } = statSync(codeDirectory);
  const buildId = sha256([ino, birthtimeMs, compiler.path, compiler.version, ...paths].join("\0"));
  if (builds.includes(buildId)) return;
  await limitBuilds(async () => {
    if (signal.aborted || readCacheIndex(directory).builds.includes(buildId)) return;
    const compilerSpec = createCompilerSpec(compiler, spec, codeDirectory);
    const stdin = [...supportFiles, ...paths].join("\0");
    const { kind } = await runInSandbox(compilerSpec, { ...BUILD_OPTIONS, stdin, signal });
    // A failed build is recorded too, so that each event does not repeat it.
    if (kind === "cancelled") return;
    const index = readCacheIndex(directory);
    writeCacheIndex(directory, { ...index, builds: [...index.builds, buildId].slice(-MAX_BUILD_COUNT) });
  });
}
