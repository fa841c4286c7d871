import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { LOCATIONS } from "../../agents/locations.ts";
import { getGatewayDirectory } from "../../engine/gateway/daemon.ts";
import { listHandlerEntries } from "../../engine/gateway/handler-entries.ts";
import { getInstallStatus, type InstallStatus } from "../../engine/gateway/install-status.ts";
import { LAUNCHER_NAME } from "../../engine/gateway/launcher.ts";
import { formatCommandLine } from "../../hooks/discovery/declaration.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { type Agent, DIALECTS } from "../../schemas/dialects.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { type CheckFinding, type CheckResult, createFailure, createWarning } from "./check.ts";
import { findCallEvidence } from "./evidence.ts";
import { getAgentSettings } from "./settings.ts";
import { findProgram, readProgramVersion } from "./version.ts";

const INSTALL_LEVEL_DESCRIPTIONS = {
  none: "does not call the gateway",
  user: "calls the gateway from this user's settings",
  managed: "calls the managed gateway",
};

export async function checkAgent(session: HookSession, agent: Agent): Promise<CheckResult> {
  const { title } = DIALECTS[agent];
  const { testedVersion } = AGENT_DEFINITIONS[agent];
  const installStatus = getInstallStatus(agent, session.getConfig());
  const { level, events, disabled, unreachableHooks, directHooks, bypassMessage } = installStatus;
  const { hasManagedEntries, managedOverrideMessage } = installStatus;
  const program = findProgram(agent, session);
  const version = program && (await readProgramVersion(program, session));
  const installCommand = `hookcell install ${agent}${level === "managed" ? " --managed" : ""}`;
  const evidence = findCallEvidence(installStatus, session.places);
  const facts = {
    program: program ?? null,
    version: version ?? null,
    wiring: level,
    events,
    evidence: evidence ?? null,
    bare: directHooks.map(({ id }) => id),
  };
  if (!program && level === "none" && directHooks.length === 0 && !hasManagedEntries)
    return { summary: `${title} is not on the PATH.`, findings: [], facts };

  const findings: CheckFinding[] = [];
  // A helper may print the gateway's entries, which only a session can show.
  if (hasManagedEntries && managedOverrideMessage)
    findings.push(
      (evidence?.calledGateway && level === "none" ? createWarning : createFailure)(managedOverrideMessage),
    );
  if (level === "none")
    findings.push(
      createWarning(`No hookcell hook or policy applies to ${title}.`, disabled?.message ?? installCommand),
    );
  else {
    if (disabled) findings.push(createFailure(disabled.message));
    if (evidence?.calledGateway === false) {
      findings.push(
        createFailure(
          `The latest session of ${title} never called the gateway: ${evidence.transcript}`,
          `Check that session's flags and settings, or start it with: hookcell exec -- ${agent}`,
        ),
      );
    }
    const { directoryProblem } = installStatus.route;
    if (directoryProblem && !directoryProblem.isCertain) findings.push(createWarning(directoryProblem.message));
    if (bypassMessage) findings.push(createWarning(bypassMessage));
    for (const path of findMissingGatewayFiles(session, installStatus))
      findings.push(createFailure(`The gateway needs ${path}, which is missing, so gates block.`, installCommand));
    findings.push(...unreachableHooks.map(({ message }) => createWarning(message)));
  }
  for (const { id, file, definition } of directHooks)
    findings.push(
      createWarning(
        `${title} runs hook ${id} directly, outside the sandbox: ${formatCommandLine(definition).slice(0, 80)} (${file})`,
      ),
    );
  if (version && version.localeCompare(testedVersion, "en", { numeric: true }) < 0)
    findings.push(
      createWarning(
        `hookcell is tested with ${testedVersion}, and an older version may ignore some hook output.`,
        `Upgrade ${title}.`,
      ),
    );

  const evidenceNote = evidence?.calledGateway
    ? " Its latest session did."
    : level !== "none" && !evidence
      ? " No session has confirmed that yet."
      : "";
  const versionLabel = version ?? (program ? "(version unknown)" : "(not on the PATH)");
  return { summary: `${title} ${versionLabel} ${INSTALL_LEVEL_DESCRIPTIONS[level]}.${evidenceNote}`, findings, facts };
}

/**
 * Returns the missing paths among the launcher, its interpreter and the daemon command. The launcher is parsed and
 * never executed, because project settings could give any program the launcher's name.
 */
function findMissingGatewayFiles(session: HookSession, { agent }: InstallStatus): string[] {
  const commands = getAgentSettings(session, agent).flatMap((data) =>
    listHandlerEntries(data).map(({ handler }) => String(handler.command)),
  );
  const launchers = [LOCATIONS.hookcell.managedDirectory, getGatewayDirectory(session.places)]
    .map((directory) => join(directory, LAUNCHER_NAME))
    .filter((path) => commands.some((command) => command.startsWith(`${quoteShellWord(path)} `)));
  return launchers.flatMap((launcher) => {
    if (!existsSync(launcher)) return launcher;
    const text = readFileSync(launcher, "utf8");
    const pathMatches = /^my @resident = .*/m.exec(text)?.[0].matchAll(/'(\/(?:[^'\\]|\\.)*)'/g) ?? [];
    const paths = Array.from(pathMatches, ([, path = ""]) => path.replace(/\\(.)/g, "$1"));
    return [/^#!(\S+)/.exec(text)?.[1] ?? launcher, ...paths].filter((path) => !existsSync(path));
  });
}
