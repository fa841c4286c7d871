import { mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { escapeLine } from "../../system/escape.ts";
import { sha256 } from "../../system/hash.ts";
import { isWithin } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import type { ProjectContext } from "../discovery/project.ts";
import type { SandboxSpec } from "../sandbox/spec.ts";
import { inspectRoot, isProtectedPath } from "./masks/inspect-root.ts";

/** The protected paths at the start of a run. */
interface Baseline {
  /** The process that started the run. */
  pid: number;
  writablePaths: string[];
  fixedPaths: readonly string[];
  /** Each existing path, with its target if it is a symlink. */
  entries: [path: string, symlinkTarget: string][];
}

const MAX_LISTED_PATHS = 10;

/**
 * Finds the protected paths that appear during a run, on a machine that cannot refuse their creation. Nothing shows
 * whether the run or the user wrote them, so they are reported and never moved.
 */
export class ConfigMonitor {
  readonly #context: ProjectContext;
  readonly #spec: SandboxSpec;
  #record: { path: string; baseline: Baseline } | undefined;

  constructor(context: ProjectContext, spec: SandboxSpec) {
    this.#context = context;
    this.#spec = spec;
  }

  /** Stores a baseline, so that a later event can check it if this process is killed. For `RunOptions.onUnprotected`. */
  readonly start = (): void => {
    const { access, writeProtection } = this.#spec;
    const writablePaths = access.flatMap(({ kind, path }) => (kind === "write" ? path : []));
    const paths = { writablePaths, fixedPaths: writeProtection?.fixedPaths ?? [] };
    const baseline = { pid: process.pid, ...paths, entries: [...readEntries(this.#context, paths)] };
    const directory = getRecordDirectory(this.#context);
    this.#record = { path: this.#record?.path ?? join(directory, crypto.randomUUID()), baseline };
    try {
      mkdirSync(directory, { recursive: true, mode: 0o700 });
      writeFileSync(this.#record.path, JSON.stringify(baseline));
    } catch {
      // A full disk must not keep a guard from running. `describeChanges` does not need the file.
    }
  };

  /** Replaces the baseline, if there is one. */
  restart(): void {
    if (this.#record) this.start();
  }

  /** Returns a message that names the paths that changed since `start`, if any did. */
  describeChanges(): string | undefined {
    return this.#record && describeChanges(this.#context, this.#record.baseline, "during the run");
  }

  /** Like `describeChanges`, for the end of the run. The baseline of a background process stays for a later event. */
  finish(): string | undefined {
    const message = this.describeChanges();
    if (this.#record && (message || !this.#spec.background)) rmSync(this.#record.path, { force: true });
    return message;
  }
}

/** Returns the messages for the runs whose process ended before it could check them. Returns each only once. */
export function checkInterruptedRuns(context: ProjectContext): string[] {
  const directory = getRecordDirectory(context);
  if (!tryStat(directory)) return [];
  return readdirSync(directory).flatMap((name) => {
    const baseline = readBaseline(join(directory, name));
    if (!baseline || tryStat(`/proc/${baseline.pid}`)) return [];
    rmSync(join(directory, name), { force: true });
    return describeChanges(context, baseline, "during or after a run that hookcell could not check") ?? [];
  });
}

function getRecordDirectory({ places, project }: ProjectContext): string {
  return join(places.state, "unchecked-runs", sha256(project.root).slice(0, 16));
}

function readBaseline(path: string): Baseline | undefined {
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch {
    return undefined; // Another process is writing or has removed the file.
  }
}

function describeChanges(context: ProjectContext, baseline: Baseline, period: string): string | undefined {
  const [before, after] = [new Map(baseline.entries), readEntries(context, baseline)];
  const paths = [...new Set([...after.keys(), ...before.keys()])].filter(
    (path) => before.get(path) !== after.get(path) && (after.has(path) || before.get(path) !== ""),
  );
  if (paths.length === 0) return undefined;
  const list = paths.slice(0, MAX_LISTED_PATHS).map((path) => escapeLine(path, 500));
  if (paths.length > list.length) list.push(`${paths.length - list.length} more`);
  return `${list.join(", ")} appeared or changed ${period}. Programs load such paths with your authority, and this machine cannot keep a sandbox from creating them. Remove what you did not create. See: hookcell doctor`;
}

function readEntries(
  context: ProjectContext,
  { writablePaths, fixedPaths }: Pick<Baseline, "writablePaths" | "fixedPaths">,
): Map<string, string> {
  const { root, mountable } = context.project;
  const isUngranted = (path: string): boolean => {
    const directories = writablePaths.filter((directory) => isWithin(path, directory));
    return directories.length > 0 && directories.every((directory) => isProtectedPath(relative(directory, path)));
  };
  const projectPaths = mountable ? inspectRoot(context, root, []).protectedPaths.filter(isUngranted) : [];
  return new Map(
    [...fixedPaths, ...projectPaths].flatMap((path): [string, string][] => {
      const stats = tryStat(path);
      return stats ? [[path, stats.isSymbolicLink() ? readlinkSync(path) : ""]] : [];
    }),
  );
}
