import { statSync } from "node:fs";
import type { DeniedAttempt } from "../../../policies/denials.ts";
import { isCovered, parseGrant } from "../../../policies/grant-coverage.ts";
import { getErrorMessage } from "../../../system/errors.ts";
import { expandPath } from "../../../system/paths.ts";
import { type Redactor, redactTokens } from "../../../system/redact.ts";
import { tryStat } from "../../../system/stat.ts";
import { findDeniedAttempts } from "../../denials/classify.ts";
import { recordDenials } from "../../denials/notice.ts";
import { DISCARDED_ENV_FILE } from "../../planning/env-file.ts";
import { isUnsandboxed } from "../../planning/hook-settings.ts";
import { planRun } from "../../planning/plan.ts";
import { addReadTargets, listReadTargets } from "../../planning/read-targets.ts";
import { refreshWorkspace } from "../../planning/workspace.ts";
import type { Observation } from "../../sandbox/observation.ts";
import type { ProcessResult, SandboxSpec } from "../../sandbox/spec.ts";
import { getAllowedVersion } from "../../session/audit.ts";
import { createDenialContext } from "../command/denials.ts";
import type { HandlerContext, HookJob, Prediction } from "../runner.ts";
import { listWithheldSecrets } from "../withheld-secrets.ts";

interface UnconfinedRun {
  result: ProcessResult;
  env: SandboxSpec["env"];
  redactSecrets: Redactor;
  setuidAttempts: readonly DeniedAttempt[];
}

/** Compares the attempts of `run` with the sandbox that the hook of `job` would have. Never rejects. */
export async function predictDenials(
  job: HookJob,
  { session, snapshot, cwd }: HandlerContext,
  { result, env, redactSecrets, setuidAttempts }: UnconfinedRun,
): Promise<Pick<Prediction, "denialNotice" | "withheldSecrets" | "startError">> {
  const hook = getAllowedVersion(job.hook);
  const { payload } = job.view;
  if (isUnsandboxed(snapshot, hook) || hook.unreadable) return {};
  try {
    let attempts = [...setuidAttempts];
    if (result.observation) {
      await refreshWorkspace(snapshot, {
        cwd,
        masks: hook.policy.mask,
        isLongLived: session.warmStrategy !== undefined,
      });
      const { spec: baseSpec } = planRun(snapshot, hook, { cwd, payload }).plan;
      const spec = addReadTargets(baseSpec, listReadTargets(snapshot, hook, baseSpec, payload));
      // The run used no proxy, so each of its connections is compared with the grants instead.
      const directSpec: SandboxSpec = { ...spec, network: spec.network === "host" ? "host" : "none" };
      const context = createDenialContext({ hook, view: job.view }, snapshot, directSpec);
      const observation = translateObservation(result.observation, env, spec);
      const grantlessContext = { ...context, grants: hook.grants.filter((grant) => !grant.startsWith("network:")) };
      attempts.push(...findDeniedAttempts({ ...result, observation }, grantlessContext));
    }
    attempts = attempts
      .filter(({ operation, grant }) => !isCovered(grant, hook.grants) || isPathDenial(operation, grant))
      .map((attempt) => {
        const [target, grant] = [
          redactTokens(redactSecrets(attempt.target)),
          redactTokens(redactSecrets(attempt.grant)),
        ];
        const path = expandPath(parseGrant(grant)[1] ?? "", snapshot.places.home, snapshot.project.root);
        // The run may have created the directory. Where it is missing, only a trailing slash says that it is one.
        const isDirectory = /^write:.*[^/]$/.test(grant) && tryStat(path, statSync)?.isDirectory();
        return {
          ...attempt,
          target,
          grant: isDirectory ? `${grant}/` : grant,
          isOffered: attempt.isOffered && grant === attempt.grant,
        };
      });
    return {
      denialNotice: recordDenials(session, hook, attempts),
      withheldSecrets: await listWithheldSecrets(session, hook, snapshot),
    };
  } catch (error) {
    return { startError: getErrorMessage(error) };
  }
}

/** A mask can deny a path despite a grant. A grant of any other kind allows its attempt. */
function isPathDenial(operation: DeniedAttempt["operation"], grant: string): boolean {
  return operation !== "connect" && /^(read|write):/.test(grant);
}

/** Returns `observation` as the same run would have produced it in the sandbox `spec`. */
function translateObservation(observation: Observation, env: SandboxSpec["env"], spec: SandboxSpec): Observation {
  const withheldEnvFiles = Object.keys(spec.env).flatMap((name) =>
    spec.env[name] === DISCARDED_ENV_FILE ? (env[name] ?? []) : [],
  );
  // A sandbox stops a run at the lookup of a hostname, before it connects to any of the addresses.
  const hasLookup = observation.connections.some(({ kind }) => kind === "lookup");
  return {
    ...observation,
    paths: observation.paths.map((attempt) =>
      withheldEnvFiles.includes(attempt.path) ? { ...attempt, path: DISCARDED_ENV_FILE } : attempt,
    ),
    connections: observation.connections.filter(
      (attempt) => !hasLookup || attempt.kind !== "ip" || /^(127\.|::1$)/.test(attempt.address),
    ),
  };
}
