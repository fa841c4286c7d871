import { basename, dirname } from "node:path";
import type { DeniedAttempt } from "../../policies/denials.ts";
import { DISCARDED_ENV_FILE } from "../planning/env-file.ts";
import type { PathAttempt } from "../sandbox/observation.ts";
import { AttemptIndex } from "./attempt-index.ts";
import type { DenialContext, ObservedRun } from "./context.ts";
import { findDesktopDenial } from "./desktop.ts";
import { formatTarget, mergeGrants, suggestPathGrant } from "./path-grants.ts";
import { isDeniedRead } from "./reads.ts";
import { SandboxView } from "./sandbox-view.ts";
import { getSuspectPaths } from "./suspect-paths.ts";
import { isDeniedWrite } from "./writes.ts";

/** The number of denied paths of one operation after which no more are examined, which bounds the cost of a run. */
const MAX_PATH_COUNT = 500;

/** Returns the denials among `attempts`. If the run `hasFailed`, includes the files that it only met in a tree walk. */
export function findPathDenials(
  attempts: readonly PathAttempt[],
  outcome: Pick<ObservedRun, "hasFailed" | "hasRefused">,
  context: DenialContext,
): DeniedAttempt[] {
  const run = {
    ...context,
    view: new SandboxView(context.spec, context.workspace.places.state),
    index: new AttemptIndex(attempts),
    ...outcome,
  };
  const suspectPaths = getSuspectPaths(attempts, context);
  const [reads, writes]: [DeniedAttempt[], DeniedAttempt[]] = [[], []];
  for (const [index, attempt] of attempts.entries()) {
    const isWrite = attempt.operation === "write";
    const denials = isWrite ? writes : reads;
    const desktopDenial = findDesktopDenial(attempt, context);
    if (desktopDenial) denials.push(desktopDenial);
    if (isWrite && attempt.path === DISCARDED_ENV_FILE)
      denials.push({ operation: "write", target: "the agent's env file", grant: "rewrite", isOffered: true });
    const path = suspectPaths[index];
    if (path === undefined || denials.length >= MAX_PATH_COUNT) continue;
    if (!(isWrite ? isDeniedWrite(attempt, path, run) : isDeniedRead(attempt, path, run))) continue;
    const operation = isWrite ? "write" : isProgramLookup(attempt, context) ? "execute" : "read";
    denials.push({ operation, target: formatTarget(path, context), ...suggestPathGrant(path, isWrite, run) });
  }
  return mergeGrants([...reads, ...writes]);
}

/** A shell finds a program with `stat`, and does not try to run one that is missing. */
function isProgramLookup({ operation, path }: PathAttempt, { spec }: DenialContext): boolean {
  if (operation !== "stat") return operation === "execute";
  const directory = dirname(path);
  return basename(directory) === "bin" || (spec.env.PATH ?? "").split(":").includes(directory);
}
