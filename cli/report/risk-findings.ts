import { escapeControlCharacters } from "../../system/escape.ts";
import type { ReportedHook } from "./inventory.ts";
import type { Report } from "./report.ts";
import type { UnsandboxedCause } from "./unsandboxed.ts";

/** A risk that the report lists in its overview. */
export interface RiskFinding {
  level: "danger" | "caution";
  text: string;
  /** The id of the page section that has the details. */
  section: string;
}

export function listRiskFindings({
  sandbox,
  gateways,
  problems,
  hooks,
  denials,
  boundaries,
  comparison,
  activity,
  providerTools,
}: Report): RiskFinding[] {
  const findings: RiskFinding[] = [];
  const createReporter =
    (level: RiskFinding["level"]) => (section: string, text: string, items?: readonly unknown[]) => {
      if (items?.length !== 0) findings.push({ level, section, text: items ? `${text}: ${items.length}` : text });
    };
  const [addDanger, addCaution] = [createReporter("danger"), createReporter("caution")];
  const filterByGrant = (grant: string): ReportedHook[] => hooks.filter(({ reach }) => reach.includes(grant));
  const filterByCause = (cause: UnsandboxedCause): ReportedHook[] =>
    hooks.filter(({ unsandboxedCause }) => unsandboxedCause === cause);
  const undecidedIds = new Set(denials.flatMap(({ id, state }) => (state === "undecided" ? id : [])));
  const failedBoundaries = boundaries?.filter(({ holds }) => !holds) ?? [];
  const modified = hooks.filter(({ trust }) => trust === "modified");
  const unapproved = hooks.filter(({ skip, enforced }) => (enforced?.skip ?? skip) === "untrusted");
  const unpinned = hooks.filter(({ skip, unpinned }) => !skip && unpinned.length > 0);
  const errors = problems.filter(({ severity }) => severity === "error");

  if (sandbox.state === "off") addDanger("outside", "The sandbox is off: every hook has the user's full privileges");
  addDanger("outside", "Hooks that an agent runs directly, outside the sandbox", filterByCause("agent"));
  addDanger("outside", "Hooks that audit mode runs without a sandbox", filterByCause("audit"));
  addDanger("outside", "Mods, which run inside an agent's process", filterByCause("mod"));
  addDanger("outside", "Hooks that run without a sandbox", [...filterByCause("grant"), ...filterByCause("server")]);
  addDanger(
    "agents",
    "Problems that prevent an installed gateway from running hooks",
    gateways.flatMap(({ warnings }) => warnings),
  );
  const bypassCount = gateways.reduce((sum, { sessions }) => sum + sessions.bypassCount, 0);
  if (bypassCount > 0) addDanger("agents", `Agent sessions that never called the gateway: ${bypassCount}`);
  if (sandbox.why) addDanger("boundaries", `No sandboxed hook can run. ${sandbox.why}`);
  addDanger("changes", "Changes that increase access", comparison?.gained ?? []);
  addDanger("boundaries", "Boundaries that do not hold", failedBoundaries);
  addDanger("hooks", "Hooks with control or invisible characters", hooks.filter(hasHiddenText));
  if (sandbox.backend) addCaution("boundaries", "Hooks run under Landlock, which isolates less than bubblewrap");
  addCaution("hooks", "Hooks that tried something that they may not do", [...undecidedIds]);
  addCaution("reach", "Hooks that can send the project to any host", filterByGrant("network"));
  addCaution("hooks", "Hooks that changed after approval", modified);
  addCaution("hooks", "Hooks that await their first approval", unapproved);
  addCaution("hooks", "Hooks that run code which is not pinned", unpinned);
  for (const { tool, description } of providerTools)
    addCaution("extensions", `${tool} runs at the model's provider. ${description}`);
  addCaution("problems", "Errors in config files", errors);
  if (activity.trouble) addCaution("activity", activity.trouble);
  return findings;
}

export function hasHiddenText({ command, matcher, plugin, file, pending }: ReportedHook): boolean {
  const added = pending.flatMap(({ path, lines }) => [path, ...lines.filter((line) => line.startsWith("+"))]);
  // Ignore CRLF line endings and a leading BOM, which some editors write by default.
  const text = [command, matcher, plugin, file, ...added, ""].join("\n").replace(/\r(?=\n)|(?<=^\+)\ufeff/gm, "");
  return escapeControlCharacters(text) !== text;
}
