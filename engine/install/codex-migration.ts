import { getApprovalKeySuffix } from "../../agents/codex/settings.ts";
import type { HandlerEntry } from "../../agents/settings.ts";
import { getDialectEventName } from "../../schemas/dialects.ts";
import { HookcellError } from "../../system/errors.ts";
import { type Environment, resolveRealPath } from "../../system/paths.ts";
import { isSameHook, listHandlerEntries } from "../gateway/handler-entries.ts";
import { type CodexHook, type CodexServer, formatStateKeyPath, withCodexServer } from "./codex-server.ts";
import type { FileEdit, Transaction } from "./files.ts";
import { parseJsonc } from "./settings.ts";

/** A transfer of Codex's approvals between the user's hooks and the gateway, in either direction. */
export interface ApprovalMigration {
  env: Environment;
  /** The edit of hooks.json. It must preserve the position of every remaining hook. */
  hooks: FileEdit;
  /** The text of hooks.json with both the removed and the added hooks. */
  combinedText: string;
  /** Tests whether `entry` of the edited file must be approved. */
  needsApproval(entry: HandlerEntry): boolean;
  /** The path of config.toml. `configEdits` is written to it together with the approvals. */
  config: string;
  configEdits: ReadonlyMap<string, unknown>;
}

/**
 * Codex runs a hook only if config.toml approves its position in hooks.json, and two files cannot change atomically. So
 * hooks.json first gets both the old and the new hooks, one write of config.toml moves the approvals, and then the old
 * hooks are removed. If interrupted at any step, each event has exactly one approved set of hooks.
 */
export function migrateCodexApprovals(migration: ApprovalMigration, transaction: Transaction): Promise<void> {
  return withCodexServer(migration.env, (codex) => runMigrationSteps(codex, migration, transaction));
}

async function runMigrationSteps(
  codex: CodexServer,
  migration: ApprovalMigration,
  transaction: Transaction,
): Promise<void> {
  const { hooks: change, combinedText, needsApproval, config, configEdits } = migration;
  const [before, combined, after] = [
    parseHandlerEntries(change.before),
    parseHandlerEntries(combinedText),
    parseHandlerEntries(change.after),
  ];
  const findSameHook = (entries: HandlerEntry[], entry: HandlerEntry): HandlerEntry | undefined =>
    entries.find((other) => isSameHook(other, entry));
  const getStateKey = ({ sourcePath }: CodexHook, entry: HandlerEntry): string =>
    formatStateKeyPath(sourcePath + getApprovalKeySuffix(entry));

  async function readCodexState(): Promise<{
    findHook(entry: HandlerEntry): CodexHook | undefined;
    warnings: string[];
  }> {
    const { hooks, warnings } = await codex.listHooks();
    const fileHooks = hooks.filter(({ sourcePath }) => resolveRealPath(sourcePath) === resolveRealPath(change.path));
    return { findHook: (entry) => fileHooks.find(({ key }) => key.endsWith(getApprovalKeySuffix(entry))), warnings };
  }

  // 1. Write the old and the new hooks. Only the old hooks are approved, at their positions in the combined file.
  const initialState = await readCodexState();
  transaction.snapshotFile(config);
  const relocatedApprovals = new Map<string, unknown>();
  for (const entry of before.filter(
    (old) =>
      isActive(initialState.findHook(old)) && !combined.some((duplicate) => isSameHookAndPosition(old, duplicate)),
  )) {
    const [hook, duplicate] = [initialState.findHook(entry), findSameHook(combined, entry)];
    if (hook && duplicate) relocatedApprovals.set(getStateKey(hook, duplicate), { trusted_hash: hook.currentHash });
  }
  await codex.writeConfig(relocatedApprovals);
  transaction.apply({ ...change, after: combinedText });

  // 2. Move the approvals. The new hooks are approved at both their current and their final positions.
  const combinedState = await readCodexState();
  const approvalEdits = new Map<string, unknown>();
  const staleApprovals = new Map<string, unknown>();
  for (const entry of [...before, ...combined]) {
    const hook = combinedState.findHook(entry) ?? initialState.findHook(entry);
    if (hook && !findSameHook(after, entry)) approvalEdits.set(getStateKey(hook, entry), null);
    if (hook && !after.some((remaining) => getApprovalKeySuffix(remaining) === getApprovalKeySuffix(entry)))
      staleApprovals.set(getStateKey(hook, entry), null);
  }
  for (const entry of after.filter(needsApproval)) {
    const duplicate =
      combined.find((other) => isSameHookAndPosition(other, entry)) ?? findSameHook(combined, entry) ?? entry;
    const hook = combinedState.findHook(duplicate);
    if (!hook) throw createUnverifiedError(entry, change.path, combinedState.warnings);
    if (isActive(hook) && isSameHookAndPosition(duplicate, entry)) continue;
    for (const position of [duplicate, entry])
      approvalEdits.set(getStateKey(hook, position), { trusted_hash: hook.currentHash });
  }
  await codex.writeConfig(new Map([...configEdits, ...approvalEdits]));

  // 3. Remove the old hooks, after Codex confirms that the new hooks are active.
  const switchedState = await readCodexState();
  const unapproved = combined.find(
    (entry) => findSameHook(after.filter(needsApproval), entry) && !isActive(switchedState.findHook(entry)),
  );
  if (unapproved) throw createUnverifiedError(unapproved, change.path, switchedState.warnings);
  transaction.apply({ ...change, before: combinedText });
  await codex.writeConfig(staleApprovals);

  // 4. Verify that every hook that should run is still approved.
  const finalState = await readCodexState();
  const wasActive = (entry: HandlerEntry): boolean =>
    before.some((old) => isSameHook(old, entry) && isActive(initialState.findHook(old)));
  const inactiveEntry = after.find(
    (entry) =>
      (needsApproval(entry) || wasActive(entry)) &&
      !after.some((duplicate) => isSameHook(duplicate, entry) && isActive(finalState.findHook(duplicate))),
  );
  if (inactiveEntry) throw createUnverifiedError(inactiveEntry, change.path, finalState.warnings);
}

const parseHandlerEntries = (text: string | null): HandlerEntry[] => listHandlerEntries(parseJsonc(text));
const isActive = (hook: CodexHook | undefined): boolean => hook?.enabled === true && hook.trustStatus === "trusted";
const isSameHookAndPosition = (a: HandlerEntry, b: HandlerEntry): boolean =>
  isSameHook(a, b) && getApprovalKeySuffix(a) === getApprovalKeySuffix(b);

function createUnverifiedError({ event }: HandlerEntry, file: string, warnings: string[]): HookcellError {
  const message = `Codex would not run the ${getDialectEventName("codex", event)} hook in ${file}, so every change was rolled back.`;
  const hint =
    warnings.length > 0 ? `Codex reported: ${warnings.join("; ")}` : "Check that hooks are enabled in Codex.";
  return new HookcellError("codex-unverified", message, hint);
}
