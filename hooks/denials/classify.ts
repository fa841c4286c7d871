import type { DeniedAttempt } from "../../policies/denials.ts";
import { isForbidden, validateGrant } from "../../policies/grants.ts";
import { redactAndTruncate } from "../../system/redact.ts";
import type { ProcessResult } from "../sandbox/spec.ts";
import { findConnectionDenials } from "./connections.ts";
import type { DenialContext } from "./context.ts";
import { findPathDenials } from "./paths.ts";
import { findRefusedWrites } from "./refused-writes.ts";
import { ROUTINE_PROCESS } from "./routine.ts";

const MAX_DENIAL_COUNT = 50;
const MAX_COMMAND_LENGTH = 200;

/**
 * Returns the attempts in `result` that would have gone differently outside the sandbox. Must be called before the
 * run's placeholders are removed.
 */
export function findDeniedAttempts(result: ProcessResult, context: DenialContext): DeniedAttempt[] {
  if (context.spec.unsandboxed) return [];
  const observation = result.observation ?? { paths: [], connections: [], killedCommands: [] };
  const hasFailed = result.kind !== "exited" || result.code !== 0;
  const hasRefused = result.kind === "exited" && result.code === 2;
  const attempts = [
    ...findPathDenials(observation.paths, { hasFailed, hasRefused }, context),
    ...findRefusedWrites(result.refusedPaths ?? [], context),
    ...findConnectionDenials(observation, result.refusedHosts ?? [], context),
    ...(result.kind === "exited" ? findBackgroundDenials(observation.killedCommands) : []),
  ];
  const distinct = new Map(attempts.map((attempt) => [`${attempt.operation} ${attempt.target}`, attempt]));
  return limitCount([...distinct.values()]).map((attempt) => ({
    ...attempt,
    isOffered: attempt.isOffered && canAddGrant(attempt.grant, context),
  }));
}

function canAddGrant(grant: string, { grants, forbiddenGrants, canGrantWork = () => true }: DenialContext): boolean {
  if (grants.includes(grant) || isForbidden(grant, forbiddenGrants)) return false;
  return validateGrant(grant) === undefined && canGrantWork(grant);
}

/** One background job is often several processes, so only the first is reported. */
function findBackgroundDenials(killedCommands: readonly string[]): DeniedAttempt[] {
  const command = killedCommands.find((killedCommand) => !ROUTINE_PROCESS.test(killedCommand));
  if (command === undefined) return [];
  const target = redactAndTruncate(command, MAX_COMMAND_LENGTH);
  return [{ operation: "background", target, grant: "background", isOffered: true }];
}

/** Prefers one attempt for each operation and grant, so that many writes cannot displace a read. */
function limitCount(attempts: readonly DeniedAttempt[]): readonly DeniedAttempt[] {
  if (attempts.length <= MAX_DENIAL_COUNT) return attempts;
  const groups = Map.groupBy(attempts, ({ operation, grant }) => `${operation} ${grant}`);
  return [...groups.values()]
    .flatMap((group) => group.slice(0, 1))
    .toSorted((a, b) => Number(a.operation === "write") - Number(b.operation === "write"))
    .slice(0, MAX_DENIAL_COUNT);
}
