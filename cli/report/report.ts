import { hostname, machine, release, type } from "node:os";
import { createSession } from "../../engine/host/index.ts";
import type { Extension } from "../../extensions/api/index.ts";
import { chooseBackend } from "../../hooks/sandbox/choose-backend.ts";
import { probeSandbox } from "../../hooks/sandbox/run.ts";
import { buildListing, resolveAllServers, resolveEffectiveHooks } from "../../hooks/session/listing.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import manifest from "../../package.json" with { type: "json" };
import { describePolicy, type PolicyDescription } from "../../policies/description.ts";
import { groupExtensionSettings } from "../../policies/extensions.ts";
import type { BoundaryResult } from "../../schemas/generated/boundaries.js";
import type { Problem } from "../../system/errors.ts";
import { getUserName, readMachineId } from "../../system/machine-identity.ts";
import { redactTokens } from "../../system/redact.ts";
import { loadBuiltinExtensions } from "../extensions.ts";
import { type AuditSummary, buildAuditSummary, readAuditedHooks } from "../policy/audit.ts";
import { type Activity, readActivity } from "./activity.ts";
import type { Comparison } from "./compare.ts";
import { listDenials, type ReportedDenial } from "./denials.ts";
import { listGateways, type ReportedGateway } from "./gateways.ts";
import { buildInventory, type Inventory } from "./inventory.ts";
import { listPlugins, type ReportedPlugin } from "./plugins.ts";
import { listProviderTools, type ProviderTool } from "./provider-tools.ts";

/** The data of the HTML page. The JSON report is this object, serialized. */
export interface Report extends Inventory {
  hookcellReport: 1;
  version: string;
  at: string;
  machine: string;
  machineId: string | null;
  user: string;
  project: string;
  /** `backend` is absent for bubblewrap. */
  sandbox: { state: "works" | "off" | "broken"; why: string | null; backend?: "landlock" };
  gateways: ReportedGateway[];
  plugins: ReportedPlugin[];
  /** What the sandbox has denied to the hooks in `hooks`. */
  denials: ReportedDenial[];
  /** What enforcing would change, or `null` if the log has no run of audit mode. */
  audit: AuditSummary | null;
  problems: Problem[];
  extensions: ReportedExtension[];
  providerTools: ProviderTool[];
  policy: PolicyDescription;
  activity: Activity;
  /** Probe results, or `null` if the probes were not run. */
  boundaries: BoundaryResult[] | null;
  comparison: Comparison | null;
}

export interface ReportedExtension {
  name: string;
  sandboxed: false;
  kinds: string[];
  commands: string[];
}

/** Builds a report from config files and databases, without running or approving any hook. */
export async function buildReport(session: HookSession, boundaries: BoundaryResult[] | null): Promise<Report> {
  const { problems } = buildListing(session);
  const hooks = [...resolveEffectiveHooks(session), ...resolveAllServers(session)];
  const inventory = await buildInventory(session, hooks);
  const { runs, ...activity } = readActivity(session, new Set(inventory.hooks.map(({ id }) => id)));
  const auditedHooks = readAuditedHooks(session.places);
  const { policy } = session.getConfig().managedConfig;
  const extensionSettings = groupExtensionSettings(policy.settings);
  const report: Report = {
    hookcellReport: 1,
    version: manifest.version,
    at: new Date().toISOString(),
    machine: `${hostname()}, ${type()} ${release()} ${machine()}`,
    machineId: readMachineId(),
    user: getUserName(),
    project: session.project.root,
    sandbox: await getSandboxState(session),
    gateways: listGateways(session),
    plugins: listPlugins(session, hooks),
    denials: listDenials(session, hooks, runs),
    audit: auditedHooks.length > 0 ? buildAuditSummary(auditedHooks) : null,
    problems,
    ...inventory,
    extensions: await describeExtensions(await loadBuiltinExtensions(extensionSettings)),
    providerTools: listProviderTools(extensionSettings),
    policy: describePolicy(policy),
    activity,
    boundaries,
    comparison: null,
  };
  return JSON.parse(JSON.stringify(report), (_key, value) => (typeof value === "string" ? redactTokens(value) : value));
}

async function getSandboxState(session: HookSession): Promise<Report["sandbox"]> {
  const { managedConfig } = session.getConfig();
  if (managedConfig.policy.settings.sandbox === "off" && managedConfig.blockingProblems.length === 0)
    return { state: "off", why: null };
  const backend = chooseBackend(managedConfig.policy.settings.sandbox);
  const probe = await probeSandbox(backend);
  return {
    ...(probe.works ? { state: "works", why: null } : { state: "broken", why: probe.why }),
    ...(backend === "landlock" && { backend }),
  };
}

/** Contributors are known only after `setup`, so this sets up `extensions` in a session that starts no thread. */
async function describeExtensions(extensions: readonly Extension[]): Promise<ReportedExtension[]> {
  const descriptions: ReportedExtension[] = [];
  const instrumentedExtensions = extensions.map(
    ({ name, setup }): Extension => ({
      name,
      setup(capabilities) {
        const { commands = {}, api: _, ...callbacks } = setup(capabilities);
        descriptions.push({ name, sandboxed: false, kinds: Object.keys(callbacks), commands: Object.keys(commands) });
        return {};
      },
    }),
  );
  await createSession({ extensions: instrumentedExtensions }).close();
  return descriptions;
}
