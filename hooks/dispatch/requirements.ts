import type { HookEvent } from "../../agents/event.ts";
import { LOCATIONS } from "../../agents/locations.ts";
import type { Run, Verdict } from "../../schemas/verdict.ts";
import { sha256 } from "../../system/hash.ts";
import { isWithin } from "../../system/paths.ts";
import { isAuditMode } from "../session/audit.ts";
import { findUnmetRequirements, type UnmetRequirement } from "../session/requirements.ts";
import { persistPolicyApproval } from "../session/resolve-hook.ts";
import type { HookSession } from "../session/session.ts";
import type { ConfigSnapshot } from "../session/snapshot.ts";
import { takeUnshownNotices } from "./notices.ts";

type RequirementVerdict = Pick<Verdict, "outcome" | "reason" | "messages" | "runs">;

/**
 * Checks the policy's `[[require]]` entries for the gate `event`. Each unmet entry becomes a run, so that the log has it.
 * In audit mode the gate stays open, and a session reports each entry once.
 */
export async function checkRequirements(
  session: HookSession,
  snapshot: ConfigSnapshot,
  event: HookEvent,
): Promise<RequirementVerdict> {
  const unmet = await findUnmetRequirements(session, snapshot, {
    agent: event.agent,
    acceptsAnyOwner: true,
    // With a snapshot of every vetted hook, the whole vetted version keeps running after an update.
    onHook: (hook) => persistPolicyApproval(session, snapshot, hook),
  });
  if (unmet.length > 0 && !isAuditMode(snapshot)) {
    const reason = `Gates block. ${unmet.map(({ message }) => message).join(" ")}`;
    return { outcome: "block", reason, messages: [], runs: unmet.map(createRun) };
  }
  const formatNotice = ({ message }: UnmetRequirement): string =>
    `Once the policy is enforced, gates will block. ${message}`;
  const notices = unmet.map(formatNotice).map((text) => ({ text, key: text }));
  const messages = takeUnshownNotices(session, event, notices);
  const runs = unmet.filter((requirement) => messages.includes(formatNotice(requirement))).map(createAuditedRun);
  return { outcome: "proceed", reason: null, messages, runs };
}

function createRun({ plugin, file, message }: UnmetRequirement): Run {
  const isManaged = isWithin(file, LOCATIONS.hookcell.managedDirectory);
  return {
    id: sha256(`require ${plugin}`).slice(0, 12),
    source: isManaged ? "managed" : "user",
    trust: isManaged ? "managed" : "trusted",
    file,
    command: `[[require]] ${plugin}`,
    status: "blocked",
    cause: null,
    exitCode: null,
    durationMs: 0,
    stderr: "",
    detail: message,
    denials: [],
  };
}

function createAuditedRun(requirement: UnmetRequirement): Run {
  const { plugin, cause } = requirement;
  const detail = `every gate would block, because the required plugin's hooks cannot run (${cause})`;
  const changes = [{ effect: "gate", detail, grant: null } as const];
  return { ...createRun(requirement), status: "completed", audit: { digest: null, plugin, grants: [], changes } };
}
