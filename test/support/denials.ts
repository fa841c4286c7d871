import { execaSync } from "execa";
import { addObservedGrants, createGrantedFiles, listPendingDenials } from "../../hooks/denials/decisions.ts";
import { resolveAllHooks } from "../../hooks/session/listing.ts";
import { HookSession } from "../../hooks/session/session.ts";
import { toDenial } from "../../policies/denials.ts";

/** Returns the denials of the first run of `verdict`, each as `[operation, target, grant]`. */
export function listDenials(verdict) {
  return verdict.runs[0].denials.map(({ operation, target, grant }) => [operation, target, grant]);
}

/** Does in this process what `hookcell trust --all --observed --yes` does. */
export function grantObserved(fixture, sessionOptions = {}) {
  const session = new HookSession({ cwd: fixture.project, env: fixture.env, warm: false, ...sessionOptions });
  for (const hook of resolveAllHooks(session)) {
    const denials = listPendingDenials(session, hook).map(toDenial);
    createGrantedFiles(denials, session);
    addObservedGrants(session, hook, [...new Set(denials.flatMap(({ grant }) => grant ?? []))]);
  }
  session.log.close();
  session.store.close();
}

/** Makes the project of `fixture` a real repository, and returns a function that runs git there. */
export function initializeRepository(fixture) {
  const runGit = (...args) =>
    execaSync("git", args, { cwd: fixture.project, env: fixture.env, extendEnv: false }).stdout;
  runGit("init", "--quiet");
  return runGit;
}
