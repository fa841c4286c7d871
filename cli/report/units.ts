import type { ReportedDenial } from "./denials.ts";
import type { ReportedHook } from "./inventory.ts";
import type { ReportedPlugin } from "./plugins.ts";
import type { Report } from "./report.ts";
import { describeUnsandboxedCause, type UnsandboxedCause } from "./unsandboxed.ts";

/** A plugin or a config file, with its part of a report. */
export interface ReportUnit {
  /** The plugin's root, or the file. */
  path: string;
  /** The plugin's name and version, or the file. */
  label: string;
  plugin: ReportedPlugin | undefined;
  hooks: ReportedHook[];
  denials: ReportedDenial[];
  /** The number of logged runs in this project, without skipped runs. */
  runCount: number;
  /** The hooks that run outside the sandbox, grouped by `reason`. */
  unsandboxed: { cause: UnsandboxedCause; reason: string; hooks: ReportedHook[] }[];
}

/** Each test selects more urgent units than the next. */
const SORT_CRITERIA: readonly ((unit: ReportUnit) => boolean)[] = [
  ({ unsandboxed }) => unsandboxed.length > 0,
  ({ denials }) => denials.some(({ state }) => state === "undecided"),
  ({ hooks }) => hooks.some(isAwaitingReview),
  ({ hooks }) => hooks.length > 0,
  ({ plugin }) => plugin !== undefined,
];

/** Groups the hooks of `report` by plugin or config file, most urgent first. */
export function groupByUnit({ hooks: allHooks, plugins, denials, activity }: Report): ReportUnit[] {
  const hooksByPath = Map.groupBy(allHooks, ({ unit }) => unit);
  const paths = new Set([...plugins.map(({ root }) => root), ...hooksByPath.keys()]);
  const units = Array.from(paths, (path): ReportUnit => {
    const hooks = hooksByPath.get(path) ?? [];
    const ids = new Set(hooks.map(({ id }) => id));
    const plugin = plugins.find(({ root }) => root === path);
    return {
      path,
      label: plugin ? [plugin.name, plugin.version ?? []].flat().join(" ") : path,
      plugin,
      hooks,
      denials: denials.filter(({ id }) => ids.has(id)),
      runCount: activity.latencies.reduce((sum, { id, runs, skipped }) => sum + (ids.has(id) ? runs - skipped : 0), 0),
      unsandboxed: groupUnsandboxedHooks(hooks),
    };
  });
  const getSortKey = (unit: ReportUnit): string =>
    SORT_CRITERIA.map((test) => Number(!test(unit))).join("") + unit.label;
  return units.sort((a, b) => getSortKey(a).localeCompare(getSortKey(b), "en"));
}

export function isAwaitingReview({ trust, skip, enforced }: ReportedHook): boolean {
  return trust === "modified" || (enforced?.skip ?? skip) === "untrusted";
}

export function isRunning({ skip, runBareBy }: ReportedHook): boolean {
  return !skip || runBareBy !== null;
}

function groupUnsandboxedHooks(hooks: readonly ReportedHook[]): ReportUnit["unsandboxed"] {
  const groups = new Map<string, ReportUnit["unsandboxed"][number]>();
  for (const hook of hooks) {
    const cause = hook.unsandboxedCause;
    if (!cause) continue;
    const reason = describeUnsandboxedCause(cause, hook);
    groups.getOrInsert(reason, { cause, reason, hooks: [] }).hooks.push(hook);
  }
  return [...groups.values()];
}
