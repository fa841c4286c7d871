import type { AuditedHook } from "../../../hooks/log/audit-summary.ts";
import type { MachineReport } from "../../../schemas/generated/report.js";
import { HookcellError } from "../../../system/errors.ts";
import { describeDirectHooks } from "../gateways.ts";
import { computePluginDigest } from "../plugins.ts";
import { getUnsandboxedCause } from "../unsandboxed.ts";

/** What a merge needs from one report. */
export interface ReportExtract {
  file: string;
  /** ISO 8601, in UTC, so that text order is time order. */
  at: string;
  host: string;
  /** `null` in a report of an earlier release, as is `user`. */
  machineId: string | null;
  user: string | null;
  project: string;
  /** The agents that the report covers, which `--host` restricts. */
  agents: string[];
  hookcellVersion: string;
  sandbox: string;
  unsandboxedIds: string[];
  bypasses: { agent: string; reason: string }[];
  plugins: PluginExtract[];
  auditedHooks: AuditedHook[];
}

export interface PluginExtract {
  name: string;
  version: string | null;
  digest: string | null;
  hookDigests: string[];
  isUnsandboxed: boolean;
  isAwaitingReview: boolean;
  grants: string[];
  /** Each as `OPERATION TARGET`. */
  denials: string[];
}

type Hook = MachineReport["hooks"][number];

export function extractReport(report: MachineReport, file: string): ReportExtract {
  const { machine, machineId = null, user = null, project, version, sandbox, gateways, hooks } = report;
  const time = Date.parse(report.at);
  if (Number.isNaN(time)) throw new HookcellError("report-invalid", `"at" in the report ${file} is not a date.`, "");
  return {
    file,
    at: new Date(time).toISOString(),
    // The rest of `machine` names the kernel, which changes with an upgrade.
    host: machine.replace(/, .*/s, ""),
    machineId,
    user,
    project,
    agents: gateways.map(({ agent }) => agent),
    hookcellVersion: version,
    sandbox: sandbox.state,
    unsandboxedIds: hooks.filter(getUnsandboxedCause).map(({ id }) => id),
    bypasses: gateways.flatMap(({ agent, warnings = [], bypasses }) =>
      (bypasses ?? [...warnings, ...inferBypasses(agent, hooks)]).map((reason) => ({ agent, reason })),
    ),
    plugins: extractPlugins(report),
    auditedHooks: report.audit?.hooks ?? [],
  };
}

/** A report of an earlier release has no `bypasses`, but names the agent that runs each hook. */
function inferBypasses(agent: string, hooks: readonly Hook[]): string[] {
  const hookCount = hooks.filter((hook) => hook.runBareBy === agent && getUnsandboxedCause(hook) === "agent").length;
  return hookCount > 0 ? [describeDirectHooks(hookCount)] : [];
}

function extractPlugins({ plugins, hooks: allHooks, denials = [] }: MachineReport): PluginExtract[] {
  // A report of an earlier release has only each hook's plugin name, and its dialect separates two agents' copies.
  const hooksByUnit = Map.groupBy(allHooks, ({ unit, plugin, dialect }) => unit ?? `${dialect} ${plugin}`);
  const inferPlugins = (): NonNullable<typeof plugins> =>
    [...hooksByUnit].flatMap(([root, hooks]) =>
      hooks[0]?.plugin ? { name: hooks[0].plugin, version: null, digest: computePluginDigest(hooks), root } : [],
    );
  return (plugins ?? inferPlugins()).map(({ name, version, digest, root }) => {
    const hooks = hooksByUnit.get(root) ?? [];
    const ids = new Set(hooks.map(({ id }) => id));
    return {
      name,
      version,
      digest,
      hookDigests: hooks.flatMap((hook) => (hook.removed ? [] : hook.digest)),
      isUnsandboxed: hooks.some(getUnsandboxedCause),
      isAwaitingReview: hooks.some(({ trust }) => trust === "modified" || trust === "untrusted"),
      grants: [...new Set(hooks.flatMap(({ reach }) => reach))],
      denials: denials.flatMap(({ id, operation, target }) => (ids.has(id) ? `${operation} ${target}` : [])),
    };
  });
}
