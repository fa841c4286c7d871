import { resolve } from "node:path";
import { formatCommandLine, getUnsupportedType } from "../../hooks/discovery/declaration.ts";
import { getInstallationId } from "../../hooks/discovery/plugin-id.ts";
import { assertApprovable } from "../../hooks/session/approvals.ts";
import { resolveAllHooks } from "../../hooks/session/listing.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { listPluginAgents } from "../../hooks/tools/check/targets.ts";
import { Trial } from "../../hooks/tools/test/trial.ts";
import { DIALECTS } from "../../schemas/dialects.ts";
import { formatProblem, HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { withSession } from "../session.ts";
import { describeDenial, describeTrial, listUnofferedDenials, type Need, REVIEW_TRIAL_LIMITS } from "../trust/needs.ts";
import { formatAllowEntry, formatComments } from "./allow-entry.ts";
import { readAuditedHooks } from "./audit.ts";
import { type HookTrial, listVettedNeeds } from "./vetted-needs.ts";

/**
 * Returns `[[allow]]` TOML entries for the plugin in `pluginDirectory`. A digest includes the dialect, so each agent
 * that can install the plugin gets a separate entry.
 */
export async function formatAllowEntries(pluginDirectory: string, host: string | undefined): Promise<string> {
  const root = resolveRealPath(resolve(pluginDirectory));
  const agents = host === undefined ? listPluginAgents(root) : [host];
  const entries: string[] = [];
  for (const agent of agents.length > 0 ? agents : [undefined])
    entries.push(
      ...(await withSession({ host: agent, plugin: [pluginDirectory] }, (session) => buildAllowEntries(session, root))),
    );
  if (entries.length > 0) return [...new Set(entries)].join("\n");
  throw new HookcellError(
    "hook-unknown",
    `${pluginDirectory} declares no command hook.`,
    "Specify the root directory of a plugin.",
  );
}

async function buildAllowEntries(session: HookSession, root: string): Promise<string[]> {
  const configError = session
    .getSnapshot()
    .problems.find(({ file, severity }) => severity === "error" && isWithin(file, root));
  if (configError) throw new HookcellError(configError.code, formatProblem(configError), "");
  const hooks = resolveAllHooks(session).filter(
    ({ declaration, removed }) => declaration.plugin?.root === root && !removed && !getUnsupportedType(declaration),
  );
  for (const hook of hooks) assertApprovable(hook, []);
  await using trial = new Trial(session, REVIEW_TRIAL_LIMITS);
  const trials = await Promise.all(hooks.map(async (hook) => ({ hook, result: await trial.runHook(hook, []) })));
  const auditedHooks = readAuditedHooks(session.places);
  const vetted = trials.map((entry) => ({
    ...entry,
    needs: listVettedNeeds(session, entry.hook, trials, auditedHooks),
  }));
  const [{ declaration } = {}] = hooks;
  if (!declaration?.plugin) return [];
  const { name, version } = declaration.plugin;
  const { discovery } = session.getConfig();
  const installation = discovery.installations.find((candidate) => candidate.root === root);
  const pluginId = installation ? getInstallationId({ ...installation, name }) : name;
  const seenGrants = new Set(
    vetted.flatMap(({ needs }) => needs.flatMap(({ grant, isObserved }) => (isObserved ? grant : []))),
  );
  const title = [pluginId, version ?? [], "in", DIALECTS[declaration.dialect].title].flat().join(" ");
  const summary = `${title} was seen to need: ${[...seenGrants].join(", ") || "no grant"}`;
  return [`\n# ${escapeLine(summary)}`, ...vetted.map((entry) => `\n${formatHookEntry(entry, entry.needs, pluginId)}`)];
}

function formatHookEntry({ hook, result }: HookTrial, needs: readonly Need[], pluginId: string): string {
  const { definition } = hook.declaration;
  const unofferedDenials = listUnofferedDenials(hook, result);
  const isConclusive = result.status === "passed" && result.openedPaths !== undefined && unofferedDenials.length === 0;
  const requestsNoSandbox = definition.grants.includes("unsandboxed");
  const hasUnknownNeeds = needs.length === 0 && (!isConclusive || requestsNoSandbox);
  const comments = formatComments([
    `${DIALECTS[definition.dialect].title}, ${definition.event}: ${formatCommandLine(definition)}`,
    ...hook.current.code.unpinned.map((description) => `The digest does not cover ${description}.`),
    `In the trial, it ${describeTrial(result)}`,
    ...needs.map(({ grant, evidence }) => `${grant} (${evidence})`),
    ...unofferedDenials.map((denial) => `Denied, with no grant offered: ${describeDenial(denial)}`),
    ...(requestsNoSandbox ? ["It requests unsandboxed, which only you can add."] : []),
    ...(hasUnknownNeeds
      ? ['Its needs are unknown. To observe them, run it with mode = "audit", and vet it again.']
      : []),
  ]);
  const grants = hasUnknownNeeds ? undefined : needs.map(({ grant }) => grant);
  return `${comments}\n${formatAllowEntry({ digest: hook.digest, grants, plugin: pluginId })}`;
}
