import type { Callbacks, Kind, Registered } from "../../../extensions/api/index.ts";
import { isEnabled } from "../../../schemas/extension-settings.ts";
import { getErrorMessage, HookcellError, isRecord } from "../../../system/errors.ts";
import type { ThreadState } from "../state/thread-state.ts";
import { callWithTimeout } from "./deadline.ts";

type Args<K extends Kind> = Omit<Parameters<Callbacks[K]>[0], "signal" | "settings">;
type ContributorResult<K extends Kind> = Exclude<Awaited<ReturnType<Callbacks[K]>>, void>;
export type AttributedResult<K extends Kind> = { extension: string; answer: ContributorResult<K> };

/** Calls every contributor of `kind`; failures become warnings. `cancel` aborts the current wait, but skips no call. */
export async function notifyContributors<K extends Kind>(
  thread: ThreadState,
  kind: K,
  args: Args<K>,
  cancel?: AbortSignal,
): Promise<void> {
  for (const entry of getContributors(thread, kind)) await callContributorOrWarn(thread, entry, args, cancel);
}

/** Returns the result of every contributor of `kind`. Rejects on the first failure. */
export async function collectResults<K extends Kind>(
  thread: ThreadState,
  kind: K,
  args: Args<K>,
  cancel?: AbortSignal,
): Promise<AttributedResult<K>[]> {
  const answers: AttributedResult<K>[] = [];
  for (const entry of getContributors(thread, kind)) {
    const answer = await callContributor(thread, entry, args, cancel);
    if (answer !== undefined) answers.push({ extension: entry.extension, answer });
  }
  return answers;
}

/** Returns the first truthy result from the contributors of `kind`. Rejects if a contributor fails. */
export async function findFirstResult<K extends Kind>(
  thread: ThreadState,
  kind: K,
  args: Args<K>,
  cancel?: AbortSignal,
): Promise<AttributedResult<K> | undefined> {
  for (const entry of getContributors(thread, kind)) {
    const answer = await callContributor(thread, entry, args, cancel);
    if (answer) return { extension: entry.extension, answer };
  }
  return undefined;
}

export function getContributors<K extends Kind>(thread: ThreadState, kind: K): readonly Registered<Callbacks[K]>[] {
  if (thread.record.isolated && kind !== "tokenUsage") return [];
  const entries = thread.host.registry.of(kind);
  return kind === "configChange" || kind === "threadStop"
    ? entries
    : entries.filter((entry) => isActive(thread, entry));
}

/** Returns `false` if `entry` belongs to an optional extension that the settings of `thread` do not enable. */
export function isActive(thread: ThreadState, { extension, optional }: Registered<unknown>): boolean {
  return !optional || isEnabled(thread.getExtensionSettings(extension));
}

/** Calls one contributor, and turns its failure into a warning. */
export async function callContributorOrWarn<K extends Kind>(
  thread: ThreadState,
  entry: Registered<Callbacks[K]>,
  args: Args<K>,
  cancel?: AbortSignal,
): Promise<ContributorResult<K> | undefined> {
  try {
    return await callContributor(thread, entry, args, cancel?.aborted ? undefined : cancel);
  } catch (error) {
    if (error !== cancel?.reason) thread.warn(getErrorMessage(error), entry.extension);
    return undefined;
  }
}

/** Calls one contributor. Rejects with `cancel.reason`, or with an error that names `entry.extension`. */
export async function callContributor<K extends Kind>(
  thread: ThreadState,
  entry: Registered<Callbacks[K]>,
  args: Args<K>,
  cancel?: AbortSignal,
): Promise<ContributorResult<K> | undefined> {
  // The compiler cannot tie a callback of kind K to the arguments of kind K, though every caller does.
  const callback = entry.callback as (call: object) => ContributorResult<K> | undefined;
  const deadlineMs = entry.deadlineMs ?? thread.host.limits.deadlineMs;
  try {
    const settings = thread.getExtensionSettings(entry.extension);
    const answer = (await callWithTimeout(callback, { ...args, settings }, { deadlineMs, cancel })) ?? undefined;
    if (answer === undefined || (RESULT_VALIDATORS[entry.kind]?.(answer) ?? true)) return answer;
    throw new TypeError(`its return value (of type ${typeof answer}) has the wrong shape`);
  } catch (cause) {
    cancel?.throwIfAborted();
    throw createContributorError(entry, cause);
  }
}

export function createContributorError({ extension, kind }: Registered<unknown>, cause: unknown): HookcellError {
  const problem = `The extension "${extension}" failed in ${kind}: ${getErrorMessage(cause)}`;
  return new HookcellError("contributor-failed", problem, "", { cause });
}

const isText = (answer: unknown): boolean => typeof answer === "string";

/** Untyped extensions can return any value, and an invalid result must not enter history or count as an approval. */
const RESULT_VALIDATORS: Readonly<Record<string, (answer: unknown) => boolean>> = {
  threadContext: isText,
  turnContext: isText,
  turnInput: isText,
  worldState: (answer) => isRecord(answer) && Object.values(answer).every((text) => !text || isText(text)),
  tools: (answer) => Array.isArray(answer) && answer.every((tool) => isRecord(tool) && typeof tool.run === "function"),
  mcpServers: isRecord,
  modelRequest: isRecord,
  turnItem: (answer) => isRecord(answer) && isText(answer.text),
  turnAdmission: (answer) => isRecord(answer) && isText(answer.refuse),
  approvalReview: (answer) => isRecord(answer) && typeof answer.approved === "boolean",
} satisfies Partial<Record<Kind, (answer: unknown) => boolean>>;
