import type { RunnerStatus } from "../../engine/gateway/coverage/runner.ts";
import { listInstallWarnings } from "../../engine/gateway/install-status.ts";
import { isMod } from "../../hooks/discovery/declaration.ts";
import { isAuditMode } from "../../hooks/session/audit.ts";
import { approveFollowedUpdates } from "../../hooks/session/followed-plugins.ts";
import {
  buildListing,
  type ListedHook,
  resolveAllServers,
  resolveEffectiveHooks,
  toListedHook,
} from "../../hooks/session/listing.ts";
import type { AnyResolved } from "../../hooks/session/resolve-hook.ts";
import { DIALECTS } from "../../schemas/dialects.ts";
import { escapeLine } from "../../system/escape.ts";
import { defineCommand } from "../command.ts";
import { describeRollout, listUnmetRequirements } from "../policy/rollout.ts";
import { getHookRunner, getInstallStatuses, getRunnerFields } from "../runners.ts";
import { formatSourceFlags, printPluginHint, SOURCE_OPTIONS, withSession } from "../session.ts";
import { colorizeText, formatProblemLine, printJson, printLine } from "../terminal.ts";

const TRUST_COLORS = {
  managed: "cyan",
  trusted: "green",
  modified: "yellow",
  untrusted: "yellow",
  disabled: "dim",
} as const;

export default defineCommand({
  usage: "list",
  description: "Lists the hooks that apply here, their trust, and problems in their files. It runs nothing.",
  options: { ...SOURCE_OPTIONS, json: { help: "Print JSON" } },
  run: ({ flags }) =>
    withSession(flags, async (session) => {
      approveFollowedUpdates(session, session.getSnapshot());
      const resolvedHooks = resolveEffectiveHooks(session);
      const listing = buildListing(session, resolvedHooks);
      const mods = resolveAllServers(session).filter(({ declaration }) => isMod(declaration.definition));
      const servers = listing.servers.filter(({ id }) => !mods.some(({ declaration }) => declaration.id === id));
      const runners = [...resolvedHooks, ...mods].map((hook) => getHookRunner(session, hook));
      const withRunner = (hook: AnyResolved) => ({ ...toListedHook(hook), ...getRunnerFields(session, hook) });
      const installStatuses = getInstallStatuses(session);
      const gateways = installStatuses
        .filter(({ level }) => level !== "none")
        .map((status) => ({
          agent: status.agent,
          level: status.level,
          events: status.events,
          warnings: listInstallWarnings(status),
        }));
      const mode = isAuditMode(session.getSnapshot()) ? "audit" : "enforce";
      const unmetRequirements = await listUnmetRequirements(session);
      if (flags.json) {
        printJson({
          mode,
          unmetRequirements,
          ...listing,
          hooks: resolvedHooks.map(withRunner),
          mods: mods.map(withRunner),
          servers,
          gateways,
        });
        return 0;
      }
      const { problems } = listing;
      const hooks = [...listing.hooks, ...mods.map(toListedHook), ...servers];
      const lines = hooks.flatMap((hook, index) => [
        ...(hook.file === hooks[index - 1]?.file
          ? []
          : [`${colorizeText("bold", escapeLine(hook.file))} (${hook.source})`]),
        formatHookLine(hook, runners[index]),
      ]);
      printLine(lines.join("\n") || "No hooks are declared here. To start one: hookcell init");
      for (const problem of problems) printLine(formatProblemLine(problem));
      for (const { agent, level, warnings } of gateways) {
        printLine(`${DIALECTS[agent].title} calls the gateway from its ${level} settings.`);
        for (const warning of warnings) printLine(`${colorizeText("yellow", "warning:")} ${escapeLine(warning)}`);
      }
      for (const line of describeRollout(mode, unmetRequirements)) printLine(colorizeText("yellow", line));
      const pendingCount = hooks.filter(
        (hook) => hook.trust === "modified" || (hook.enforced ?? hook).skip === "untrusted",
      ).length;
      if (pendingCount > 0)
        printLine(`\n${pendingCount} of ${hooks.length} await review: hookcell trust${formatSourceFlags(flags)}`);
      printPluginHint(session);
      return 0;
    }),
});

function formatHookLine(
  { id, trust, event, matcher, command, removed, skip, enforced }: ListedHook,
  runnerStatus: RunnerStatus | undefined,
): string {
  const state = removed ? "removed" : skip === "unsupported" || skip === "managed-only" ? skip : trust;
  const eventLabel = escapeLine(matcher === null ? event : `${event} ${matcher}`, 40);
  const auditNote = enforced ? `runs in audit mode${enforced.skip ? ", and would not once enforced" : ""}` : "";
  const note = (runnerStatus && formatRunnerNote(runnerStatus)) || auditNote;
  return `  ${colorizeText("dim", id)}  ${colorizeText(TRUST_COLORS[trust], state.padEnd(9))}  ${eventLabel.padEnd(22)}  ${escapeLine(command, 80)}${note && `  ${colorizeText("yellow", `(${escapeLine(note)})`)}`}`;
}

function formatRunnerNote({ runner, reason, agent }: RunnerStatus): string {
  if (!agent || runner === "hookcell") return "";
  const { title } = DIALECTS[agent];
  return runner === "agent" ? `${title} runs it outside the sandbox` : `does not run in ${title}: ${reason}`;
}
