import type { InterpreterStart, Observation } from "../../../sandbox/observation.ts";
import type { SandboxSpec } from "../../../sandbox/spec.ts";
import type { ResolvedHook } from "../../../session/resolve-hook.ts";
import { type InterpreterCall, parseInterpreterCall } from "../interpreter-call.ts";

/** The directory in which `templates/standby/client.pl` has the name of each interpreter that it replaces. */
export const CLIENT_DIRECTORY = "/run/hookcell/standby-bin";

/** A start that this many observed runs have not repeated gets no standby. */
const MAX_ABSENT_RUN_COUNT = 5;
/** A start that this many consecutive warm runs have made without its standby gets none. */
const MAX_MISS_COUNT = 5;
const MAX_START_COUNT = 16;
const MAX_HOOK_COUNT = 500;

/** The startup variables that a standby copies. None of them can name code or carry an event's data. */
const COPIED_VARIABLE =
  /^((PYTHON(UTF8|UNBUFFERED|SAFEPATH|DONTWRITEBYTECODE|NOUSERSITE)|NODE_NO_WARNINGS)=[01]?|PYTHONIOENCODING=(utf|UTF)-?8)$/;

/** How a hook started an interpreter in recent runs. A hook can forge all of it. */
export interface LearnedStart extends Pick<InterpreterStart, "path" | "realPath" | "cwd" | "variables"> {
  call: InterpreterCall;
  /** The `performance.now()` of the last run that made the start. */
  observedAt: number;
  /** The number of observed runs since then. */
  absentRunCount: number;
  missCount: number;
}

type History = Map<string, LearnedStart>;

const histories = new Map<string, History>();

/** Records the interpreter starts in the `observation` of one run of `spec`. */
export function recordStarts(
  hook: ResolvedHook,
  spec: SandboxSpec,
  observation: Observation | undefined,
  isWarm: boolean,
): void {
  if (!observation) return;
  const starts = observation.interpreterStarts ?? [];
  const hookKey = getHookKey(hook, spec);
  if (starts.length === 0 && !histories.has(hookKey)) return;
  if (histories.size > MAX_HOOK_COUNT) histories.clear();
  const history = histories.getOrInsertComputed(hookKey, () => new Map());
  const attempts = starts.flatMap(({ argv, variables, ...location }) => {
    const call = parseInterpreterCall(argv);
    return call ? [{ ...location, call, variables: variables.filter((entry) => COPIED_VARIABLE.test(entry)) }] : [];
  });
  for (const entry of history.values()) entry.absentRunCount++;
  for (const [key, group] of Map.groupBy(attempts, getStartKey)) {
    const realStarts = group.filter(({ path }) => !path.startsWith(CLIENT_DIRECTORY));
    // A client that falls back to a real start adds one of each kind.
    const isHit = group.length > 2 * realStarts.length;
    const previous = history.get(key);
    const start = realStarts[0] ?? previous;
    const missCount = isHit ? 0 : (previous?.missCount ?? 0) + Number(isWarm);
    if (start) history.set(key, { ...start, observedAt: performance.now(), absentRunCount: 0, missCount });
  }
  const entries = [...history].sort(([, left], [, right]) => left.absentRunCount - right.absentRunCount);
  for (const [key] of entries.slice(MAX_START_COUNT)) history.delete(key);
}

/** Returns the starts that runs of `spec` have made, in order of first use. */
export function listLearnedStarts(hook: ResolvedHook, spec: SandboxSpec): LearnedStart[] {
  return [...(histories.get(getHookKey(hook, spec))?.values() ?? [])];
}

/** Whether the next run is likely to take over a standby for `start`. */
export function isTakeoverLikely({ absentRunCount, missCount }: LearnedStart): boolean {
  return absentRunCount < MAX_ABSENT_RUN_COUNT && missCount < MAX_MISS_COUNT;
}

function getHookKey({ declaration, approval, digest }: ResolvedHook, { cwd }: SandboxSpec): string {
  return [declaration.id, approval?.digest ?? digest, cwd].join("\0");
}

function getStartKey({ call, cwd, variables }: Pick<LearnedStart, "call" | "cwd" | "variables">): string {
  return JSON.stringify([call.words, cwd, variables.toSorted()]);
}
