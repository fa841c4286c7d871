import { parseHookEvent } from "../../../agents/event.ts";
import { isForbidden } from "../../../policies/grants.ts";
import type { Denial, Run, Source, Verdict } from "../../../schemas/verdict.ts";
import { escapeLine } from "../../../system/escape.ts";
import {
  type Declaration,
  formatCommandLine,
  formatGrantFlags,
  formatHookSelector,
} from "../../discovery/declaration.ts";
import type { HooksOptions } from "../../discovery/hooks-options.ts";
import { getUnobservableReason } from "../../sandbox/observer/availability.ts";
import type { SandboxSpec } from "../../sandbox/spec.ts";
import { resolveHook } from "../../session/resolve-hook.ts";
import type { HookSession } from "../../session/session.ts";
import type { SessionOptions } from "../../session/snapshot.ts";
import { listPackagesToPrepare } from "../prepare/prepare.ts";
import { explainMatch, type MatchExplanation } from "./matching.ts";
import { listGrantableVariables } from "./variables.ts";

export interface HookExplanation extends MatchExplanation {
  id: string;
  source: Source;
  file: string;
  command: string;
  /** Set only if the hook ran. */
  sandbox?: SandboxExplanation;
}

interface SandboxExplanation {
  /** Absent unless the hook ran under Landlock. */
  backend?: "landlock";
  /** The reason that the run was not observed; `null` if it was observed. */
  untraced: string | null;
  /** The `denials` of the hook's runs. */
  denied: Denial[];
  /** The variables that the hook's code names and that it did not receive. */
  variables: string[];
  /** The commands that grant the denied accesses or fetch the missing packages. */
  remedies: string[];
}

interface ExplainCallbacks {
  openSession(options: SessionOptions): Promise<HookSession>;
  fireEvent(session: HookSession): Promise<Verdict>;
}

/** Calls `fireEvent` in a new session, and explains what happened to each declared hook. */
export async function explainEvent(
  options: HooksOptions,
  payload: unknown,
  { openSession, fireEvent }: ExplainCallbacks,
): Promise<{ session: HookSession; verdict: Verdict; explanation: HookExplanation[] }> {
  const specs = new Map<string, SandboxSpec>();
  const recordSpec = (spec: SandboxSpec, id: string): SandboxSpec => {
    specs.set(id, spec);
    return spec;
  };
  const session = await openSession({ ...options, transformSpec: recordSpec });
  try {
    const verdict = await fireEvent(session);
    const event = parseHookEvent(payload, session.options.host);
    const { declarations, managedConfig, discovery } = session.getSnapshot();
    const allDeclarations = [...declarations, ...managedConfig.declarations, ...discovery.declarations];
    const distinct = new Map(allDeclarations.map((declaration) => [declaration.id, declaration]));
    const explanation = Array.from(distinct.values(), (declaration): HookExplanation => {
      const { id, source, file, definition } = declaration;
      const spec = specs.get(id);
      const runs = verdict.runs.filter((run) => run.id === id);
      return {
        id,
        source,
        file,
        command: formatCommandLine(definition),
        ...explainMatch(session, declaration, event, verdict.runs),
        ...(spec && { sandbox: explainSandbox(session, declaration, spec, runs) }),
      };
    });
    return { session, verdict, explanation };
  } finally {
    session.store.close();
  }
}

function explainSandbox(
  session: HookSession,
  declaration: Declaration,
  spec: SandboxSpec,
  runs: readonly Run[],
): SandboxExplanation {
  if (spec.unsandboxed) return { untraced: "the hook runs with no sandbox", denied: [], variables: [], remedies: [] };
  const hook = resolveHook(session, declaration);
  const denials = runs.flatMap((run) => run.denials ?? []);
  const denied = [...new Map(denials.map((denial) => [`${denial.operation} ${denial.target}`, denial])).values()];
  const variables = listGrantableVariables(session, hook, spec);
  const neededGrants = new Set([
    ...denied.flatMap(({ grant }) => grant ?? []),
    ...variables.map((name) => `env:${name}`),
    ...runs.flatMap((run) => run.lackedGrants ?? []),
  ]);
  // A grant with characters that need escaping cannot be copied from a terminal intact.
  const grants = [...neededGrants].filter(
    (grant) => escapeLine(grant) === grant && !isForbidden(grant, hook.policy.forbidGrants),
  );

  const selector = formatHookSelector(declaration);
  const grantHint =
    declaration.source === "managed"
      ? `An operator can add to its "grants" in ${declaration.file}: ${JSON.stringify(grants)}`
      : `hookcell trust ${selector} ${formatGrantFlags(grants)}`;
  const needsPackages =
    spec.network === "none" &&
    runs.some(({ status }) => status === "failed") &&
    listPackagesToPrepare(session, hook).length > 0;
  const remedies = [
    ...(needsPackages ? [`hookcell prepare ${selector}`] : []),
    ...(grants.length > 0 ? [grantHint] : []),
  ];
  return {
    ...(spec.backend === "landlock" && { backend: spec.backend }),
    untraced: getUnobservableReason() ?? null,
    denied,
    variables,
    remedies,
  };
}
