import { mergeAuditedHooks } from "../../../hooks/log/audit-summary.ts";
import manifest from "../../../package.json" with { type: "json" };
import { HookcellError } from "../../../system/errors.ts";
import { type AuditSummary, buildAuditSummary } from "../../policy/audit.ts";
import type { PluginExtract, ReportExtract } from "./extract.ts";
import { type Duplicate, groupByMachine, type MachineGroup } from "./machines.ts";
import { type RejectedFile, readReports } from "./read.ts";

/** The JSON of `report --merge` is this object, serialized. */
export interface FleetReport {
  hookcellFleetReport: 1;
  version: string;
  at: string;
  machines: FleetMachine[];
  plugins: FleetPlugin[];
  /** What enforcing would change, or `null` if no report has a run of audit mode. */
  audit: AuditSummary | null;
  duplicates: Duplicate[];
  rejected: RejectedFile[];
}

export interface FleetMachine extends Pick<ReportExtract, "bypasses"> {
  name: string;
  /** The number of hooks, mods and MCP servers that run outside the sandbox. */
  unsandboxedCount: number;
  /** Newest first. */
  reports: Pick<ReportExtract, "file" | "at" | "user" | "project" | "hookcellVersion" | "sandbox">[];
}

/** One combination of a plugin's name, version and digest. Machines are listed by `FleetMachine.name`. */
export interface FleetPlugin extends Pick<PluginExtract, "name" | "version" | "digest" | "hookDigests"> {
  machines: string[];
  unsandboxedOn: string[];
  awaitingReviewOn: string[];
  /** The grants that any machine gives to one of the plugin's hooks. */
  grants: string[];
  /** Most widespread first. */
  denials: { attempt: string; machineCount: number }[];
}

/** Merges the reports in `paths`. Throws only if none is valid: other invalid files are listed in `rejected`. */
export function mergeReports(paths: readonly string[]): FleetReport {
  const { extracts, rejected } = readReports(paths);
  if (extracts.length === 0)
    throw new HookcellError(
      "report-invalid",
      rejected.map(({ message }) => message).join("\n") || `Found no JSON report in ${paths.join(", ")}.`,
      "Pass files that `hookcell report --out NAME.json` wrote, or a directory that contains them.",
    );
  const { groups, duplicates } = groupByMachine(extracts);
  return {
    hookcellFleetReport: 1,
    version: manifest.version,
    at: new Date().toISOString(),
    machines: groups.map(mergeMachine),
    plugins: mergePlugins(groups),
    audit: mergeAudits(groups),
    duplicates,
    rejected,
  };
}

function mergeMachine({ name, extracts }: MachineGroup): FleetMachine {
  const bypasses = extracts.flatMap((extract) => extract.bypasses);
  return {
    name,
    bypasses: [...new Map(bypasses.map((bypass) => [`${bypass.agent} ${bypass.reason}`, bypass])).values()],
    unsandboxedCount: new Set(extracts.flatMap(({ unsandboxedIds }) => unsandboxedIds)).size,
    reports: extracts.map(({ file, at, user, project, hookcellVersion, sandbox }) => ({
      file,
      at,
      user,
      project,
      hookcellVersion,
      sandbox,
    })),
  };
}

/** A user has one log for all projects, so only the newest report of each user counts. */
function mergeAudits(groups: readonly MachineGroup[]): AuditSummary | null {
  const hooks = groups.flatMap(({ extracts }) =>
    [...Map.groupBy(extracts, ({ user }) => user).values()].flatMap(([newest]) => newest?.auditedHooks ?? []),
  );
  return hooks.length > 0 ? buildAuditSummary(mergeAuditedHooks(hooks)) : null;
}

function mergePlugins(groups: readonly MachineGroup[]): FleetPlugin[] {
  const copies = groups.flatMap(({ name: machine, extracts }) =>
    extracts.flatMap(({ plugins }) => plugins.map((plugin) => ({ ...plugin, machine }))),
  );
  const listDistinct = (values: readonly string[]): string[] => [...new Set(values)];
  const listMachines = (subset: readonly { machine: string }[]): string[] =>
    listDistinct(subset.map(({ machine }) => machine));
  const { compare } = new Intl.Collator("en", { numeric: true });

  return [...Map.groupBy(copies, ({ name, digest }) => JSON.stringify([name, digest])).values()]
    .flatMap((sameCode) => {
      // A report of an earlier release has no versions, but the same digest elsewhere can supply one.
      const knownVersions = listDistinct(sameCode.flatMap(({ version, digest }) => (digest && version) ?? []));
      const defaultVersion = (knownVersions.length === 1 && knownVersions[0]) || null;
      return [...Map.groupBy(sameCode, ({ version }) => version ?? defaultVersion)];
    })
    .flatMap(([version, group]): FleetPlugin | [] => {
      if (!group[0]) return [];
      const denials = group.flatMap(({ machine, denials }) => denials.map((attempt) => ({ machine, attempt })));
      return {
        name: group[0].name,
        version,
        digest: group[0].digest,
        hookDigests: listDistinct(group[0].hookDigests),
        machines: listMachines(group),
        unsandboxedOn: listMachines(group.filter(({ isUnsandboxed }) => isUnsandboxed)),
        awaitingReviewOn: listMachines(group.filter(({ isAwaitingReview }) => isAwaitingReview)),
        grants: listDistinct(group.flatMap(({ grants }) => grants)),
        denials: [...Map.groupBy(denials, ({ attempt }) => attempt)]
          .map(([attempt, subset]) => ({ attempt, machineCount: listMachines(subset).length }))
          .sort((a, b) => b.machineCount - a.machineCount),
      };
    })
    .sort(
      (a, b) =>
        compare(a.name, b.name) || compare(b.version ?? "", a.version ?? "") || b.machines.length - a.machines.length,
    );
}

/** Tests whether another entry of `plugins` has the name and version of `plugin`, with different code. */
export function hasConflictingDigest(plugin: FleetPlugin, plugins: readonly FleetPlugin[]): boolean {
  const { name, version } = plugin;
  return (
    version !== null && plugins.some((other) => other !== plugin && other.name === name && other.version === version)
  );
}
