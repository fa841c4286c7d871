import type { HookEvent } from "../../agents/event.ts";
import { addOptInFields } from "../../agents/opt-in.ts";
import {
  getMatchValue,
  isShellCall,
  listSubjects,
  type Subject,
  type TranslatedPayload,
  translatePayload,
} from "../../agents/translate.ts";
import { DIALECTS } from "../../schemas/dialects.ts";
import { formatProblem } from "../../system/errors.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import { testCondition } from "../discovery/condition.ts";
import type { Declaration } from "../discovery/declaration.ts";
import { compileMatcher, type MatchResult } from "../discovery/matcher.ts";
import type { ProjectContext } from "../discovery/project.ts";
import type { ConfigSnapshot } from "../session/snapshot.ts";

export interface Candidates {
  /** The declarations whose event and matcher match. */
  declarations: Declaration[];
  /** Formatted config errors that may prevent a hook from running for this event. */
  notices: string[];
}

const MAX_CACHED_SUBJECTS = 2000;
const getCandidateCache = memoizeByObject((_: ConfigSnapshot) => new Map<string, Candidates>());

/**
 * Returns the candidates for `event`. The result is cached per event and subject, so a repeated lookup is O(1) in the
 * number of hooks.
 */
export function findCandidates(snapshot: ConfigSnapshot, event: HookEvent): Candidates {
  const cache = getCandidateCache(snapshot);
  const key = `${event.name} ${event.client?.name ?? event.agent} ${event.payload.tool_name} ${isShellCall(event)} ${getMatchValue(event)} ${event.mcpNames}`;
  let candidates = cache.get(key);
  if (!candidates) {
    const isThisEvent = (name: string): boolean => name === event.name || name === event.eventDefinition.alsoRuns;
    const subjectsByDialect = new Map<string, Subject[]>();
    const getSubjects = (dialect: Declaration["dialect"]) =>
      subjectsByDialect.getOrInsertComputed(dialect, () => listSubjects(event, dialect));
    const isThisTool = (tool: string): boolean =>
      getSubjects(event.agent).some(({ names, aliases }) => names.includes(tool) || aliases.includes(tool));
    candidates = {
      declarations: snapshot.declarations.filter(
        (declaration) =>
          isThisEvent(declaration.definition.event) &&
          isActive(declaration, snapshot) &&
          getSubjects(declaration.definition.dialect).some((subject) => matchesSubject(declaration, subject)),
      ),
      notices: snapshot.problems
        .filter(({ severity, event: name }) => severity === "error" && (!name || isThisEvent(name)))
        .filter(({ tool }) => !tool || isThisTool(tool))
        .map(formatProblem),
    };
    if (cache.size >= MAX_CACHED_SUBJECTS) cache.clear();
    if (key.length < 1000) cache.set(key, candidates);
  }
  return candidates;
}

function isActive({ profile, isStandalone }: Declaration, { discovery }: ConfigSnapshot): boolean {
  return !isStandalone && (profile === undefined || profile === discovery.activeProfile);
}

/** A declaration that applies to an event. */
export interface Match {
  declaration: Declaration;
  /** The event in the hook's dialect: one payload for each run. */
  views: TranslatedPayload[];
  /** The matcher or `if` could not be evaluated, and may exclude this call. */
  isPresumed: boolean;
}

/** Tests the matcher and `if` of each of `declarations` against `event`, without side effects. */
export function selectMatches(
  declarations: readonly Declaration[],
  event: HookEvent,
  { project, places }: ProjectContext,
): Match[] {
  const translations = new Map<string, TranslatedPayload[]>();
  const context = { event, startDirectory: project.folders.at(-1) ?? project.root, home: places.home };
  return declarations.flatMap((declaration) => {
    const { event: name, dialect, if: rule } = declaration.definition;
    let isPresumed = false;
    const views = translations
      .getOrInsertComputed(name + dialect, () => translatePayload(event, name, dialect))
      .filter((view) => {
        const matcherResult = testMatcher(declaration, view.subject);
        if (matcherResult === "mismatch") return false;
        const conditionResult = rule ? testCondition(rule, view, project.root, places.home) : "match";
        if (conditionResult === "mismatch") return false;
        isPresumed ||= matcherResult === "presumed" || conditionResult === "presumed";
        return true;
      })
      .filter(({ isAlternative }, index) => !isAlternative || index === 0)
      .map((view) => addOptInFields(view, declaration.payloadFields, context));
    return views.length > 0 ? { declaration, views, isPresumed } : [];
  });
}

export function matchesSubject(declaration: Declaration, subject: Subject): boolean {
  return testMatcher(declaration, subject) !== "mismatch";
}

/** The result is `presumed` if the regex is unsupported, or if it depends on the name of an unidentified MCP server. */
function testMatcher({ definition: { matcher, dialect } }: Declaration, subject: Subject): MatchResult {
  if (matcher === null || subject.unknown) return "match";
  const compiled = compileMatcher(matcher, dialect);
  if ("error" in compiled) return "mismatch";
  if (compiled.test(subject)) return compiled.unsupported ? "presumed" : "match";
  if (!matcher.includes("mcp__")) return "mismatch";
  // A regex in Claude Code's spelling also applies in a dialect that has no such names, as in a file that both read.
  if (DIALECTS[dialect].omitsMcpPrefix && compiled.test({ names: subject.aliases, aliases: [] })) return "match";
  if (subject.mcpToolName === undefined) return "mismatch";
  const servers = matcher.replaceAll("__", " ").match(/[\w-]+/g) ?? [];
  const names = servers.map((server) => `mcp__${server}__${subject.mcpToolName}`);
  return compiled.test({ names, aliases: [] }) ? "presumed" : "mismatch";
}
