import type { HookEvent } from "../../agents/event.ts";
import { sha256 } from "../../system/hash.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import { formatHookSelector } from "../discovery/declaration.ts";
import { formatUnitLabel, formatUnitSelector, getUnitPath } from "../discovery/review-unit.ts";
import { createHookResolver, hasUnapprovedScripts, type ResolvedHook } from "../session/resolve-hook.ts";
import type { HookSession } from "../session/session.ts";
import type { ConfigSnapshot } from "../session/snapshot.ts";
import { describeSkipCause, formatHookLabel } from "./apply-policy.ts";

/** A message for the user. A session shows one message for each `key`, or every message that has no `key`. */
export interface Notice {
  readonly text: string;
  key?: string | undefined;
}

const MAX_KEYS_PER_SESSION = 500;

const AUDIT_NOTICE =
  "hookcell is in audit mode: hooks run as the agent alone would run them, with no sandbox and no approval. To see what enforcing would change: hookcell policy --audit";

const groupByUnit = memoizeByObject(({ declarations }: ConfigSnapshot) => Map.groupBy(declarations, getUnitPath));

/** Returns the distinct texts of `notices` that the session of `event` has not shown, and records them as shown. */
export function takeUnshownNotices(
  { store }: Pick<HookSession, "store">,
  { payload: { session_id: sessionId } }: HookEvent,
  notices: readonly Notice[],
): string[] {
  const isPersistent = sessionId && notices.some(({ key }) => key);
  const stateKey = `notices:${sessionId}`;
  const stored = isPersistent && store.eventState.get(stateKey);
  const shownHashes = new Set<unknown>(Array.isArray(stored) ? stored : []);
  const storedCount = shownHashes.size;
  const texts = new Set<string>();
  for (const notice of notices) {
    const hash = notice.key && sha256(notice.key).slice(0, 16);
    if (!shownHashes.has(hash)) texts.add(notice.text);
    if (hash) shownHashes.add(hash);
  }
  if (isPersistent && shownHashes.size > storedCount)
    store.eventState.set(stateKey, [...shownHashes].slice(-MAX_KEYS_PER_SESSION));
  return [...texts];
}

/** Returns the notice for a skipped or modified `hook`. The hooks of one plugin or file share its key. */
export function getTrustNotice(session: HookSession, snapshot: ConfigSnapshot, hook: ResolvedHook): Notice | undefined {
  const { declaration, skip, trust, removed, approval } = hook;
  if (hook.audit?.isUnconfined) return { text: AUDIT_NOTICE, key: "audit" };
  if (trust === "disabled" || (!skip && (removed || trust !== "modified"))) return undefined;
  const hookText = `${formatHookLabel(hook)} ${describeHookState(hook)}`;
  const unitText = describeUnitState(hook);
  const unit = groupByUnit(snapshot).get(getUnitPath(declaration)) ?? [];
  return {
    // A hook that is added later, or an edit after a new approval, changes the key and is reported again.
    key: JSON.stringify([unitText ?? hookText, unit.length, approval?.code.pins.map(({ hash }) => hash)]),
    // A getter, because the other hooks are resolved only for a notice that is shown.
    get text() {
      const resolveDeclaration = createHookResolver(session, snapshot, { exact: false });
      const hasSameState = (other: ResolvedHook): boolean => other.skip === skip && other.trust === trust;
      const isShared = unit.some((other) => other !== declaration && hasSameState(resolveDeclaration(other)));
      return (isShared && unitText) || hookText;
    },
  };
}

function describeHookState(hook: ResolvedHook): string {
  if (hook.skip) return `did not run: it ${describeSkipCause(hook)}`;
  const state = hasUnapprovedScripts(hook)
    ? "runs code that its approval does not cover."
    : "changed after approval, so its approved version ran.";
  return `${state} Review the change: hookcell trust ${formatHookSelector(hook.declaration)}`;
}

/** Returns `undefined` for a state that is specific to `hook`. */
function describeUnitState(hook: ResolvedHook): string | undefined {
  const subject = `Hooks in ${formatUnitLabel(hook.declaration)}`;
  const command = `hookcell trust ${formatUnitSelector(hook.declaration)}`;
  if (hook.skip === "untrusted") return `${subject} did not run: they are not approved. Review them: ${command}`;
  if (hook.skip === "managed-only")
    return `${subject} did not run: the policy runs only managed hooks. An operator can add an [[allow]] entry for each digest in: hookcell list --json`;
  if (hook.skip || hasUnapprovedScripts(hook)) return undefined;
  return `${subject} changed after approval, so their approved versions ran. Review the change: ${command}`;
}
