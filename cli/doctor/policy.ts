import { findOwnershipProblem } from "../../hooks/discovery/ownership.ts";
import { isAuditMode } from "../../hooks/session/audit.ts";
import { resolveEffectiveHooks } from "../../hooks/session/listing.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { listCodePaths } from "../../hooks/trust/code-paths.ts";
import { expandRootPlaceholder, getPathRoots } from "../../hooks/trust/path-roots.ts";
import { formatProblem, type Problem } from "../../system/errors.ts";
import { describeRollout, listUnmetRequirements } from "../policy/rollout.ts";
import { type CheckFinding, type CheckResult, createFailure, createWarning } from "./check.ts";
import { listVettingFindings } from "./vetting.ts";

export async function checkPolicy(session: HookSession): Promise<CheckResult> {
  const {
    managedConfig: { documents, problems, blockingProblems },
  } = session.getConfig();
  const files = documents.map(({ document }) => document.file);
  const summary =
    blockingProblems.length > 0
      ? "The managed policy cannot be applied, so gates block."
      : files.length > 0
        ? `Only root can change the managed files: ${files.join(", ")}`
        : "There are no managed files.";
  const mode = isAuditMode({ ...session.getConfig(), options: session.options }) ? "audit" : "enforce";
  const unmetRequirements = await listUnmetRequirements(session);
  const findings = [
    ...problems.map(toFinding),
    ...describeRollout(mode, unmetRequirements).map((line) => (mode === "audit" ? createWarning : createFailure)(line)),
  ];
  return {
    summary,
    findings,
    facts: {
      applies: blockingProblems.length === 0,
      files,
      ...(mode === "audit" && { mode }),
      ...(unmetRequirements.length > 0 && { unmetRequirements }),
    },
  };
}

export function checkHooks(session: HookSession): CheckResult {
  const hooks = resolveEffectiveHooks(session);
  const managed = hooks.filter(({ trust }) => trust === "managed");
  const findings = session
    .getConfig()
    .discovery.problems.filter(({ severity }) => severity === "error")
    .map(toFinding);

  for (const { declaration, current, unreadable } of managed) {
    const name = `Managed hook ${declaration.id} in ${declaration.file}`;
    if (unreadable) findings.push(createFailure(`${name} cannot be read: ${unreadable}`));
    const scripts = current.code.scripts.map(({ path, missing }) => ({
      path: expandRootPlaceholder(path, getPathRoots(declaration, session)),
      missing,
    }));
    for (const { path } of scripts.filter(({ missing }) => missing))
      findings.push(
        createFailure(`${name} names ${path}, which does not exist.`, "Install the script, or correct the path."),
      );
    // A managed hook needs no approval, so any user who can edit the hook's code obtains the hook's grants.
    const files = [...current.trees.values()].flatMap(({ entries }) =>
      entries.flatMap((entry) => ("path" in entry ? entry.path : [])),
    );
    const ownershipError = [...listCodePaths(declaration, session), ...files].map(findOwnershipProblem).find(Boolean);
    if (ownershipError) findings.push(createFailure(`${name} has code that is not safe. ${ownershipError.message}`));
  }

  findings.push(...listVettingFindings(session, hooks));
  const waiting = hooks
    .map((hook) => hook.audit?.enforced ?? hook)
    .filter(({ trust, skip }) => trust === "modified" || skip === "untrusted").length;
  if (waiting > 0) findings.push(createWarning(`Hooks that await review: ${waiting}.`, "hookcell trust"));
  const running = hooks.filter(({ skip }) => !skip).length;
  return {
    summary: `${hooks.length} declared here, ${running} of them can run, ${managed.length} managed.`,
    findings,
    facts: { declared: hooks.length, running, managed: managed.length, waiting },
  };
}

function toFinding(problem: Problem): CheckFinding {
  return (problem.severity === "error" ? createFailure : createWarning)(formatProblem(problem));
}
