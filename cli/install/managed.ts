import { resolve } from "node:path";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { LOCATIONS } from "../../agents/locations.ts";
import { listEventsToRegister } from "../../engine/gateway/entries.ts";
import { readInstallStatus } from "../../engine/gateway/install-status.ts";
import { planManagedInstall } from "../../engine/install/managed.ts";
import { getUnsupportedType } from "../../hooks/discovery/declaration.ts";
import { type Agent, DIALECTS } from "../../schemas/dialects.ts";
import { HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { colorizeText, printLine } from "../terminal.ts";
import { applyPlan, printHooks, printPlan, requireConsent } from "./plan.ts";

/** Returns the root directory for managed files: `stagingDirectory`, or `/` if the process runs as root. */
export function resolveManagedRoot(stagingDirectory: string | undefined): string {
  if (stagingDirectory === "")
    throw new HookcellError("usage", 'Expected a directory for --root, got "".', "Specify the staging directory.");
  if (stagingDirectory !== undefined || process.getuid?.() === 0) return resolve(stagingDirectory ?? "/");
  throw new HookcellError(
    "install-needs-root",
    "Only root can change managed settings.",
    "Use sudo, or stage the files with --root DIR.",
  );
}

export async function installForAllUsers(agent: Agent, root: string, yes: boolean): Promise<void> {
  const { title, events: allEvents } = DIALECTS[agent];
  const { nativeHooks, directHooks, gatewayHooks, route, managedDocuments, managedOverrideMessage } =
    readInstallStatus(agent);
  const hookEvents = gatewayHooks
    .filter(({ source }) => source === "managed")
    .map(({ definition }) => definition.event);
  const events = listEventsToRegister(agent, hookEvents, true);
  const plan = planManagedInstall(agent, root, events);
  if (plan.changes.length + plan.notes.length === 0) return printLine(`${title} already calls the managed gateway.`);

  await printPlan(plan);
  const { managedOnlyKey, managedDirectory, managed } = LOCATIONS[agent];
  const isExclusive =
    AGENT_DEFINITIONS[agent].settings.managedSettings.some(({ path }) => path.join() === managedOnlyKey) ||
    managedDocuments.some(({ data }) => managedOnlyKey && data[managedOnlyKey] === true);
  if (isExclusive) {
    const unregisteredEvents = allEvents.filter((event) => !events.includes(event));
    printLine(
      `\nFor every user, hooks that are not commands stop running${unregisteredEvents.length > 0 ? `, as do hooks on ${unregisteredEvents.join(", ")}` : ""}.`,
    );
    const { lockedFeatures } = AGENT_DEFINITIONS[agent].settings;
    if (lockedFeatures) printLine(`These stop working too: ${lockedFeatures}.`);
    printLine("Each user must approve their other hooks: hookcell trust");
    const disabledHooks = nativeHooks.filter(
      (hook) =>
        !route.isLockExempt(hook) && (getUnsupportedType(hook) || unregisteredEvents.includes(hook.definition.event)),
    );
    printHooks(
      "These hooks in the current configuration would stop running:",
      disabledHooks.map((hook) => ({ hook })),
    );
  } else if (managedOnlyKey) {
    const lockFile = resolve(managedDirectory, managed[0] ?? "");
    printLine(
      `\n${title} continues to run users' and projects' hooks directly. To put them behind the gateway, set "${managedOnlyKey}": true in ${lockFile}.`,
    );
  } else
    printLine(`\n${title} has no setting to run only managed hooks, so it continues to run users' hooks directly.`);
  const unsandboxedHooks = isExclusive ? nativeHooks.filter(route.isLockExempt) : directHooks;
  printHooks(
    `${title} would still run these by itself, outside the sandbox:`,
    unsandboxedHooks.map((hook) => ({ hook })),
  );

  if (managedOverrideMessage) printLine(colorizeText("yellow", `\n${escapeLine(managedOverrideMessage)}`));
  await requireConsent("Make the change?", yes);
  await applyPlan(
    plan,
    root === "/" ? `${title} now calls the gateway for every user. Restart running sessions.` : "The files are staged.",
  );
}
