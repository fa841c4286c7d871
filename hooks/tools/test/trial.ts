import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { dirname, join, normalize } from "node:path";
import pLimit from "p-limit";
import { isCovered } from "../../../policies/grant-coverage.ts";
import { enforceGrants, type HookResult } from "../../../policies/hook-result.ts";
import { EVENTS } from "../../../schemas/events.ts";
import { type Denial, isRefusal } from "../../../schemas/verdict.ts";
import { getStderrSummary } from "../../dispatch/apply-policy.ts";
import { executeHook } from "../../handlers/execute.ts";
import type { Execution } from "../../handlers/runner.ts";
import { isUnsandboxed } from "../../planning/hook-settings.ts";
import { createHooksApi } from "../../runtime/index.ts";
import { findGrantError } from "../../session/grant-errors.ts";
import type { ResolvedHook } from "../../session/resolve-hook.ts";
import { HookSession } from "../../session/session.ts";
import { getSnapshotDirectory } from "../../trust/snapshots.ts";
import { TrialAccess } from "./trial-access.ts";
import { buildSamples, createSampleProject } from "./trial-samples.ts";

export interface TrialLimits {
  /** The timeout of one run. */
  runMs: number;
  /** No run starts or continues later than this after the trial was created. */
  totalMs: number;
}

export interface TrialResult {
  /** The worst result over the samples. `refused` applies to gates only. */
  status: (typeof STATUSES)[number];
  /** The cause of a failure, a refusal or a skip. */
  detail: string;
  /** The denials that the hook would also get in a real run. */
  denials: Denial[];
  /** The grants that the hook has and tried to use, but that a trial withholds. They may explain `status`. */
  untestedGrants: string[];
  /** `approve` and `rewrite`, if the hook's output needed them and the hook lacks them. */
  outputGrants: string[];
  /** The files that the runs read or executed. Absent if they were not observed, in which case `denials` proves nothing. */
  openedPaths?: ReadonlySet<string> | undefined;
}

const STATUSES = ["failed", "refused", "timeout", "skipped", "unsandboxed", "passed"] as const;

/** Runs hooks on sample events in observed sandboxes. Every write goes to a temporary directory. */
export class Trial implements AsyncDisposable {
  readonly #realSession: HookSession;
  readonly #limits: TrialLimits;
  readonly #deadline: AbortSignal;
  readonly #enqueue = pLimit(Math.max(4, availableParallelism()));
  readonly #sessions = new Map<string, HookSession>();
  #temporaryDirectory: string | undefined;

  constructor(session: HookSession, limits: TrialLimits) {
    this.#realSession = session;
    this.#limits = limits;
    this.#deadline = AbortSignal.timeout(limits.totalMs);
  }

  /**
   * Runs the current version of `hook`, which would have `grants` in a real run. Only with `isOwnCode` does the hook
   * see the paths that `grants` names. No hook gets a secret variable, the network or the desktop.
   */
  runHook(hook: ResolvedHook, grants: readonly string[], { isOwnCode = false } = {}): Promise<TrialResult> {
    return this.#enqueue(async () => {
      if (hook.declaration.definition.handler.type === "http")
        return { ...createSkippedResult("a trial sends no request"), untestedGrants: ["network"] };
      if (isUnsandboxed(this.#realSession.getConfig(), { ...hook, grants: [...grants] }))
        return { ...createSkippedResult(""), status: "unsandboxed" };
      if (this.#deadline.aborted) return createSkippedResult(`the trial's ${this.#limits.totalMs / 1000} s were over`);

      const directory = this.#getDirectory();
      const session = this.#getSession(
        usesProjectCode(hook) ? this.#realSession.project.root : join(directory, "project"),
      );
      const access = new TrialAccess(session, this.#realSession.places.state, directory, grants, isOwnCode);
      this.#linkSnapshots(session, hook);
      const { declaration } = hook;
      const trialHook: ResolvedHook = {
        ...hook,
        // Without `data`, the plugin's data directory is in the trial's state directory.
        declaration: { ...declaration, plugin: declaration.plugin && { ...declaration.plugin, data: undefined } },
        trust: "trusted",
        skip: undefined,
        approval: undefined,
        grants: access.plannedGrants,
      };
      const options = { ...session.options, transformSpec: access.transformSpec };
      const snapshot = { ...session.getSnapshot(), options };
      const cwd = session.project.root;
      const results: Pick<TrialResult, "status" | "detail">[] = [];
      const executions: Execution[] = [];
      for (const view of buildSamples(declaration, cwd, directory)) {
        const signal = AbortSignal.any([this.#deadline, AbortSignal.timeout(this.#limits.runMs)]);
        const execution = await executeHook(session, { hook: trialHook, view }, { snapshot, cwd, signal });
        executions.push(execution);
        results.push(classifyExecution(execution, signal.aborted));
        if (signal.aborted) break;
      }
      const [worst] = results.toSorted((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status));
      return {
        ...createSkippedResult("its event has no sample"),
        ...worst,
        ...access.partitionDenials(
          this.#applyRealState(
            hook,
            executions.flatMap(({ denials }) => denials),
          ),
        ),
        openedPaths: listOpenedPaths(executions),
        outputGrants: ["approve", "rewrite"].filter(
          (grant) => !grants.includes(grant) && executions.some(({ hookResult }) => needsGrant(hookResult, grant)),
        ),
      };
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const session of this.#sessions.values()) await createHooksApi(session).close();
    if (this.#temporaryDirectory) rmSync(this.#temporaryDirectory, { recursive: true, force: true });
  }

  /** Omits the `denials` that the user has declined, and offers no grant that `trust` would refuse. */
  #applyRealState({ declaration, current, policy }: ResolvedHook, denials: readonly Denial[]): Denial[] {
    const declinedGrants = this.#realSession.store.denials.listGrants(declaration.id, "declined");
    const options = { hook: { declaration, code: current.code, hasSnapshot: false }, masks: policy.mask };
    const canWork = (grant: string): boolean => !findGrantError(this.#realSession.getSnapshot(), grant, options);
    return denials
      .filter(({ operation, target, grant }) => !isCovered(grant ?? `${operation}:${target}`, declinedGrants))
      .map((denial) => (denial.grant && !canWork(denial.grant) ? { ...denial, grant: null } : denial));
  }

  /** Planning may need a snapshot, and copying a large plugin again would take much of the trial's time. */
  #linkSnapshots(session: HookSession, { current }: ResolvedHook): void {
    for (const { hash } of current.code.pins) {
      const [target, path] = [
        getSnapshotDirectory(this.#realSession.places, hash),
        getSnapshotDirectory(session.places, hash),
      ];
      if (!existsSync(target) || existsSync(path)) continue;
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      symlinkSync(target, path);
    }
  }

  #getDirectory(): string {
    if (!this.#temporaryDirectory) {
      this.#temporaryDirectory = realpathSync(mkdtempSync(join(tmpdir(), "hookcell-trial-")));
      createSampleProject(this.#temporaryDirectory);
    }
    return this.#temporaryDirectory;
  }

  #getSession(cwd: string): HookSession {
    return this.#sessions.getOrInsertComputed(cwd, () => {
      const { options, env } = this.#realSession;
      return new HookSession({
        cwd,
        host: options.host,
        warm: false,
        env: { ...env, XDG_STATE_HOME: join(this.#getDirectory(), "state") },
        trial: { keepDialects: false, getGrants: () => undefined },
      });
    });
  }
}

/** Such a hook runs in the real project, which is read-only in a trial. Any other hook runs in the sample project. */
function usesProjectCode({ declaration, current: { code } }: ResolvedHook): boolean {
  return declaration.source === "project" || code.scripts.some(({ path }) => /^\{(project|repository)\}/.test(path));
}

function createSkippedResult(detail: string): TrialResult {
  return { status: "skipped", detail, denials: [], untestedGrants: [], outputGrants: [] };
}

function classifyExecution(
  { hook, hookResult, stderr }: Execution,
  isAborted: boolean,
): Pick<TrialResult, "status" | "detail"> {
  const { failure, outcome, reason } = hookResult;
  if (failure?.cause === "no-sandbox") return { status: "skipped", detail: "this machine has no sandbox" };
  if (failure && isAborted) return { status: "timeout", detail: "" };
  if (failure)
    return {
      status: "failed",
      detail: failure.detail.includes(stderr) ? failure.detail : `${failure.detail} ${getStderrSummary(stderr)}`,
    };
  const isGate = EVENTS[hook.declaration.definition.event].gate;
  return isGate && isRefusal(outcome) ? { status: "refused", detail: reason ?? "" } : { status: "passed", detail: "" };
}

function listOpenedPaths(executions: readonly Execution[]): Set<string> | undefined {
  if (!executions.some(({ observation }) => observation)) return undefined;
  const attempts = executions.flatMap(({ observation }) => observation?.paths ?? []);
  return new Set(
    attempts.flatMap(({ operation, path }) => (operation === "read" || operation === "execute" ? normalize(path) : [])),
  );
}

function needsGrant(hookResult: HookResult, grant: string): boolean {
  const otherGrants = grant === "approve" ? ["rewrite"] : ["approve"];
  return enforceGrants(hookResult, otherGrants, "") !== hookResult;
}
