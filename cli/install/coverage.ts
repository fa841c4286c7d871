import type { InstallStatus } from "../../engine/gateway/install-status.ts";
import type { HookSelection } from "../../engine/install/selection.ts";
import { type Declaration, isMod } from "../../hooks/discovery/declaration.ts";
import { resolveAllServers } from "../../hooks/session/listing.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { DIALECTS } from "../../schemas/dialects.ts";
import { HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { colorizeText, printLine } from "../terminal.ts";
import { printHooks } from "./plan.ts";
import type { InstallReview } from "./review.ts";

/** Prints the hooks that the gateway does not run after an install. Throws if the agent would not call the gateway. */
export function printCoverage(
  session: HookSession,
  status: InstallStatus,
  staying: HookSelection["staying"],
  review: InstallReview,
): void {
  const { agent, nativeHooks, directHooks, gatewayHooks, disabled, bypassMessage, getAssignment } = status;
  const { title } = DIALECTS[agent];
  if (disabled) {
    throw new HookcellError(
      "install-switched-off",
      `In this directory, ${title} would not call the gateway.`,
      disabled.message,
    );
  }
  const withReason = (hook: Declaration) => ({
    hook,
    reason: staying.find((candidate) => candidate.hook.id === hook.id)?.reason ?? getAssignment(hook)?.reason,
  });
  // Synced dotfiles bring moved hooks to a new machine without their approvals.
  printHooks(
    "These hooks do not run until you approve them, with hookcell trust:",
    gatewayHooks.filter((hook) => review.tryResolveHook(hook)?.skip === "untrusted").map((hook) => ({ hook })),
  );
  printHooks(
    "These hooks do not run:",
    nativeHooks.filter((hook) => getAssignment(hook)?.runner === "none").map(withReason),
  );
  printHooks(`${title} still runs these by itself, outside the sandbox:`, directHooks.map(withReason));
  const mods = resolveAllServers(session).filter(
    ({ declaration: { definition, owner }, trust }) =>
      isMod(definition) && owner === agent && (trust === "untrusted" || trust === "modified"),
  );
  printHooks(
    "These mods have no sandbox, and do not load until you approve them, with hookcell trust:",
    status.route.restrictsMods ? mods.map(({ declaration }) => ({ hook: declaration })) : [],
  );
  if (bypassMessage) printLine(colorizeText("yellow", `\n${escapeLine(bypassMessage)}`));
}
