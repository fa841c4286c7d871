import { type InstallStatus, listInstallWarnings } from "../../engine/gateway/install-status.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { listCallEvidence } from "../doctor/evidence.ts";
import { getInstallStatuses } from "../runners.ts";
import { formatCount } from "../trust/layout.ts";

export interface ReportedGateway extends Pick<InstallStatus, "agent" | "level"> {
  /** Conditions that prevent hooks behind the gateway from running. */
  warnings: string[];
  /** The agent's own record of its sessions. See `listCallEvidence` for the period. */
  sessions: { count: number; bypassCount: number; latestAt: string | null };
  /** The evidence that the agent bypasses the gateway. Empty if there is none. */
  bypasses: string[];
}

export function listGateways(session: HookSession): ReportedGateway[] {
  return getInstallStatuses(session).map((status) => {
    const { agent, level, disabled, bypassMessage, directHooks } = status;
    const evidence = listCallEvidence(status, session.places);
    const bypassCount = evidence.filter(({ calledGateway }) => !calledGateway).length;
    const bypasses = [
      level === "none" && bypassCount + directHooks.length > 0 && "The gateway is not installed.",
      // An untrusted directory says nothing about the directories in which the user works.
      level !== "none" && disabled?.cause !== "directory" && disabled?.message,
      level !== "none" && bypassMessage,
      bypassCount > 0 && `${bypassCount} of ${formatCount(evidence.length, "session")} never called the gateway.`,
      directHooks.length > 0 && describeDirectHooks(directHooks.length),
    ];
    return {
      agent,
      level,
      warnings: listInstallWarnings(status),
      sessions: {
        count: evidence.length,
        bypassCount,
        latestAt: evidence[0] ? new Date(evidence[0].startedAt).toISOString() : null,
      },
      bypasses: bypasses.flatMap((message) => message || []),
    };
  });
}

export function describeDirectHooks(hookCount: number): string {
  return `The agent runs ${formatCount(hookCount, "hook")} directly.`;
}
