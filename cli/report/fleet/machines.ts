import type { ReportExtract } from "./extract.ts";

export interface MachineGroup {
  /** The host name, followed by the machine id if several machines have that name. */
  name: string;
  /** The current reports, newest first: one for each user and project. */
  extracts: ReportExtract[];
}

/** A report that was ignored, because `supersededBy` is a copy of it or is newer. */
export interface Duplicate {
  file: string;
  supersededBy: string;
}

/** Groups `extracts` by machine, and drops those that a newer report supersedes. */
export function groupByMachine(extracts: readonly ReportExtract[]): {
  groups: MachineGroup[];
  duplicates: Duplicate[];
} {
  const groups: MachineGroup[] = [];
  const duplicates: Duplicate[] = [];
  const newestFirst = extracts.toSorted((a, b) => Date.parse(b.at) - Date.parse(a.at));
  for (const [host, hostExtracts] of Map.groupBy(newestFirst, (extract) => extract.host)) {
    // A report without an id belongs to the host's only known machine, if there is exactly one.
    const isAmbiguous = new Set(hostExtracts.flatMap(({ machineId }) => machineId ?? [])).size > 1;
    for (const [id, candidates] of Map.groupBy(hostExtracts, ({ machineId }) => (isAmbiguous ? machineId : null))) {
      const current: ReportExtract[] = [];
      for (const extract of candidates) {
        const successor = current.find((newer) => isSupersededBy(extract, newer));
        if (successor) duplicates.push({ file: extract.file, supersededBy: successor.file });
        else current.push(extract);
      }
      groups.push({ name: id === null ? host : `${host} (${id})`, extracts: current });
    }
  }
  const { compare } = new Intl.Collator("en", { numeric: true });
  return { groups: groups.sort((a, b) => compare(a.name, b.name)), duplicates };
}

function isSupersededBy(extract: ReportExtract, newer: ReportExtract): boolean {
  const { project, user, agents, at } = extract;
  if (project !== newer.project || (user !== null && user !== newer.user)) return false;
  if (!agents.every((agent) => newer.agents.includes(agent))) return false;
  return at < newer.at || JSON.stringify({ ...extract, file: "" }) === JSON.stringify({ ...newer, file: "" });
}
