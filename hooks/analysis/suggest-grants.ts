import { join } from "node:path";
import { isCovered, parseGrant } from "../../policies/grant-coverage.ts";
import { DIALECTS } from "../../schemas/dialects.ts";
import { EVENTS } from "../../schemas/events.ts";
import { expandPath, isWithin } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { formatHookSelector } from "../discovery/declaration.ts";
import type { ProjectContext } from "../discovery/project.ts";
import { expandRootPlaceholder, getPathRoots, getPathVariables } from "../trust/path-roots.ts";
import { type Action, type CodeIndicators, getCodeIndicators } from "./heuristics.ts";
import { findHomeFileGrants } from "./home-paths.ts";
import { findPackageRequests, type PackageRequest } from "./package-requests.ts";
import { type CodeFragment, findReachableCode } from "./reachable-code.ts";
import type { AnalyzedHook, SourceFile } from "./sources.ts";
import { findWithheldVariables } from "./withheld-variables.ts";

/** A grant that a hook's code probably needs, with the `evidence` for the suggestion. */
export interface GrantSuggestion {
  grant: string;
  evidence: string;
  /** Set if the grant is needed only to fetch packages, which `hookcell prepare` does without a grant. */
  forPackages?: true;
}

/**
 * Returns the grants that `hook` probably needs in addition to `granted`, for `check`, which runs no code. The analysis
 * is static, so false positives and false negatives are possible.
 */
export function suggestGrants(
  context: ProjectContext,
  hook: AnalyzedHook,
  files: readonly SourceFile[],
  granted: readonly string[],
): GrantSuggestion[] {
  if (granted.includes("unsandboxed")) return [];
  const fragments = findReachableCode(hook.current, files);
  // `fragments` can include files that are only mentioned, which is too little evidence to suggest a credential.
  const entryFragments = fragments.filter(
    ({ path }) => !path || hook.current.code.scripts.some((script) => script.path === path),
  );
  const indicators = fragments.map(getCodeIndicators);
  const packageSuggestions = findHookPackageRequests(context, hook, fragments).map(
    (): GrantSuggestion => ({
      grant: "network",
      evidence: `the hook fetches packages; to prefetch them instead: hookcell prepare ${formatHookSelector(hook.declaration)}`,
      forPackages: true,
    }),
  );
  const suggestions = [
    ...suggestActionGrants(hook, indicators),
    ...packageSuggestions,
    ...findWithheldVariables(context.env, hook.current, entryFragments).map((name) => ({
      grant: `env:${name}`,
      evidence: `$${name} looks secret`,
    })),
    ...findHomeFileGrants(entryFragments, context.places.home)
      .filter((grant) => !isVisible(context, hook, grant, granted))
      .map((grant) => ({ grant, evidence: "the file exists, but not in the hook's private HOME" })),
  ];
  const hasNetwork = granted.some((grant) => grant.startsWith("network"));
  return suggestions.filter(
    ({ grant }, index) =>
      suggestions.findIndex((suggestion) => suggestion.grant === grant) === index &&
      !granted.includes(grant) &&
      !(hasNetwork && grant.startsWith("network")),
  );
}

/** Returns the invocations of uv or npm in `fragments` that fetch packages. */
export function findHookPackageRequests(
  context: ProjectContext,
  { declaration }: AnalyzedHook,
  fragments: readonly CodeFragment[],
): PackageRequest[] {
  const pathRoots = getPathRoots(declaration, context);
  const variables = new Map([...getPathVariables(pathRoots), ["HOME", pathRoots.home]]);
  return findPackageRequests(fragments, {
    variables,
    resolvePath: (path) => expandRootPlaceholder(path, pathRoots),
    isInstalled: (name) => tryStat(join(pathRoots.project, "node_modules/.bin", name)) !== undefined,
  });
}

/** Whether `hook` can already access the path in `grant`, as its code, as part of the project, or through `granted`. */
function isVisible(
  context: ProjectContext,
  { declaration, current }: AnalyzedHook,
  grant: string,
  granted: readonly string[],
): boolean {
  const { places, project } = context;
  const path = expandPath(parseGrant(grant)[1] ?? "", places.home, project.root);
  const roots = getPathRoots(declaration, context);
  const codePaths = [...current.code.pins.flatMap(({ path, alias = path }) => [path, alias]), ...current.code.loose];
  const directories = [
    ...codePaths.map((name) => expandRootPlaceholder(name, roots)),
    ...(project.mountable ? [project.root] : []),
  ];
  const heldGrants = granted.map((held) => held.replace(`:${places.home}/`, ":~/"));
  return isCovered(grant, heldGrants) || directories.some((directory) => isWithin(path, directory));
}

function suggestActionGrants(
  { current: { definition } }: AnalyzedHook,
  indicators: readonly CodeIndicators[],
): GrantSuggestion[] {
  const eventDefinition = definition.kind === "hook" ? EVENTS[definition.event] : undefined;
  const hostnames = [
    ...new Set(indicators.flatMap((indicator) => (indicator.actions.network ? indicator.hostnames : []))),
  ];
  const grants: Record<Action, string[]> = {
    network:
      hostnames.length > 0 && hostnames.length <= 3 ? hostnames.map((hostname) => `network:${hostname}`) : ["network"],
    "git-write": ["git-write"],
    background: ["background"],
    "project-write": ["project-write"],
    rewrite: eventDefinition?.rewrite ? ["rewrite"] : [],
    envFile: eventDefinition?.envFile ? ["rewrite"] : [],
    approve:
      eventDefinition?.alreadyAsks || (eventDefinition?.rewrite && DIALECTS[definition.dialect].allowApproves)
        ? ["approve"]
        : [],
  };
  return indicators.flatMap(({ actions }) =>
    (Object.entries(actions) as [Action, string][]).flatMap(([action, evidence]) =>
      grants[action].map((grant) => ({ grant, evidence })),
    ),
  );
}
