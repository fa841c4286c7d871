import type { Declaration } from "../../hooks/discovery/declaration.ts";
import { assertApprovable } from "../../hooks/session/approvals.ts";
import { type ResolvedHook, resolveHook } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { getErrorMessage } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { isInteractive, printLine } from "../terminal.ts";
import { collectApprovals } from "../trust/review-hooks.ts";
import { type HookMigration, planHookMigration, runInstallTrials, type SmokeTestOptions } from "./smoke-tests.ts";

/** Reviews and smoke-tests the hooks of one install, and keeps the result for each hook. */
export class InstallReview {
  readonly #session: HookSession;
  readonly #options: SmokeTestOptions;
  /** Errors from a hook's analysis, review or smoke test, by `getHookKey`. */
  readonly #errors = new Map<string, string>();
  readonly #migrations = new Map<string, HookMigration>();

  constructor(session: HookSession, options: SmokeTestOptions) {
    this.#session = session;
    this.#options = options;
  }

  tryResolveHook(declaration: Declaration): ResolvedHook | undefined {
    try {
      return resolveHook(this.#session, declaration);
    } catch (error) {
      return this.#recordError(declaration, error);
    }
  }

  /** Returns why `declaration` cannot be approved, or `undefined`. */
  getHoldReason(declaration: Declaration): string | undefined {
    const { skip, unreadable } = this.tryResolveHook(declaration) ?? {};
    const error = this.#errors.get(getHookKey(declaration));
    if (error) return error;
    if (skip === "disabled") return "it is disabled in hookcell";
    if (skip === "managed-only") return "hookcell's policy would not run it";
    return unreadable && `its code cannot be read: ${unreadable}`;
  }

  getMigration(declaration: Declaration): HookMigration | undefined {
    return this.#migrations.get(getHookKey(declaration));
  }

  /**
   * Asks about each plugin and project file. `confirm` is the question for the user's own hooks, which then get what a
   * trial shows them to need. A `moving` hook that cannot work may stay with the agent. An `adopted` hook cannot.
   */
  async reviewHooks(
    { moving, adopted }: Record<"moving" | "adopted", readonly ResolvedHook[]>,
    confirm: (question: string) => Promise<void>,
  ): Promise<void> {
    const [session, options] = [this.#session, this.#options];
    const ownHooks = [...moving, ...adopted.filter(({ declaration }) => declaration.source === "user")];
    const otherHooks = adopted.filter((hook) => !ownHooks.includes(hook));
    for (const hook of ownHooks) assertApprovable(hook, options.grants);
    const mode = !options.isInteractive ? "approve" : isInteractive() ? "ask" : "print";
    const isBrief = mode === "ask";
    // With `--yes`, the working directory can be incidental, so its project gets no grants from another clone.
    const approvals = await collectApprovals(session, otherHooks, {
      mode,
      isBrief,
      reusesApprovals: options.isInteractive,
    });
    await collectApprovals(session, ownHooks, { mode: "print", isBrief, trial: false });
    await confirm(ownHooks.length > 0 ? "Approve these hooks and make the change?" : "Make the change?");
    for (const hook of otherHooks) {
      const grants = approvals.grants.get(hook);
      if (grants) this.#migrations.set(getHookKey(hook.declaration), { hook, grants, continuesOnFailure: false });
    }

    if (ownHooks.length > 0) printLine();
    const trials = await runInstallTrials(session, ownHooks, options);
    for (const [index, hook] of ownHooks.entries()) {
      try {
        const trial = trials[index];
        if (trial?.status !== "fulfilled") throw trial?.reason;
        const migration = await planHookMigration(session, hook, trial.value, {
          ...options,
          canStay: moving.includes(hook),
        });
        if (migration) this.#migrations.set(getHookKey(hook.declaration), migration);
      } catch (error) {
        this.#recordError(hook.declaration, error);
      }
    }
  }

  #recordError(declaration: Declaration, error: unknown): undefined {
    this.#errors.set(getHookKey(declaration), `hookcell could not check it: ${escapeLine(getErrorMessage(error))}`);
  }
}

/** Unlike `id`, the key distinguishes hooks that differ only in their options, and a hook from its edited version. */
function getHookKey({ file, definition }: Declaration): string {
  return JSON.stringify([file, definition]);
}
