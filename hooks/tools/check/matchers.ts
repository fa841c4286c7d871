import type { Agent } from "../../../schemas/dialects.ts";
import { EVENTS } from "../../../schemas/events.ts";
import { findClosestName } from "../../../system/suggest-name.ts";
import { compileMatcher, getMatcherHint, parsePlainNames } from "../../discovery/matcher.ts";
import {
  describesToolInput,
  findMisspeltTools,
  listToolNames,
  matchesAnyName,
  TOOLS,
} from "../../discovery/misspelt-tools.ts";
import { getRestrictiveMatcher, type HookTable, isCommand, type RawHookGroup } from "./hook-tables.ts";
import type { RuleDiagnostic } from "./rules.ts";

export function* checkMatchers({ document }: HookTable, groups: readonly RawHookGroup[]): Generator<RuleDiagnostic> {
  for (const group of groups) {
    const { event, key, path, handlers, dialects } = group;
    if (!event) continue;
    const { match, matchValues } = EVENTS[event];
    const matcher = getRestrictiveMatcher(group);
    const createDiagnostic = (code: RuleDiagnostic["code"], message: string, suggestion?: string): RuleDiagnostic => ({
      code,
      at: document.locate([...path, "matcher"]),
      message,
      suggestion,
    });

    for (const { path: handlerPath, fields } of handlers) {
      if (typeof fields.if !== "string" || !fields.if) continue;
      const tool = /^\s*(\w+)/.exec(fields.if)?.[1] ?? "";
      // An `if` rule for Edit also applies to the other file-writing tools.
      const excluded =
        TOOLS.includes(tool) &&
        !matchesAnyTool(group, tool === "Edit" ? [tool, "Write", "MultiEdit", "NotebookEdit"] : [tool]);
      const message = `This hook never runs: "if" tests a tool call, and the matcher excludes ${tool}.`;
      if (excluded && match === "tool_name")
        yield { code: "matcher-never-matches", at: document.locate([...handlerPath, "if"]), message };
    }

    if (matcher === undefined) continue;
    if (match === undefined) {
      yield createDiagnostic(
        "matcher-ignored",
        `${key} has nothing to match, so these hooks run every time. Remove the matcher.`,
      );
      continue;
    }
    if (getMatcherHint(matcher) || dialects.some((dialect) => "error" in compileMatcher(matcher, dialect))) continue;
    const names = parsePlainNames(matcher);
    const matchesNone = (candidates: readonly string[]): boolean => !matchesInAnyDialect(matcher, dialects, candidates);

    if (matchValues) {
      const invalidValues =
        names?.filter((name) => !matchValues.includes(name)) ?? (matchesNone(matchValues) ? [matcher] : []);
      for (const invalidValue of invalidValues) {
        const message = `"${invalidValue}" never matches: the ${match} of ${key} is one of ${matchValues.join(", ")}.`;
        yield createDiagnostic("matcher-never-matches", message, findClosestName(invalidValue, matchValues));
      }
    } else if (match === "tool_name") {
      // Discovery reports these mistakes in the file's first dialect.
      const misspelt = dialects.flatMap((dialect) => findMisspeltTools(matcher, dialect));
      if (misspelt[0]) yield createDiagnostic("matcher-never-matches", "", misspelt[0].tool);
      const isReported = misspelt.length > 0 || dialects.some((dialect) => describesToolInput(matcher, dialect));
      if (isReported || /mcp|__/.test(matcher) || !matchesNone(TOOLS)) continue;
      yield createDiagnostic(
        "matcher-unknown",
        `"${matcher}" matches no known built-in tool. MCP tools start with mcp_.`,
      );
    }
  }
}

/** Reports a guard on file edits if no guard in `groups` matches the shell tool. */
export function* checkGuardCoverage(
  { document }: HookTable,
  groups: readonly RawHookGroup[],
): Generator<RuleDiagnostic> {
  const guards = groups.filter(
    ({ event, handlers }) =>
      event &&
      EVENTS[event].rewrite &&
      !EVENTS[event].alreadyAsks &&
      handlers.some((handler) => isCommand(handler) && !handler.fields.async),
  );
  const editGuard = guards.find((group) => matchesAnyTool(group, ["Edit", "Write"]));
  if (!editGuard || guards.some((group) => matchesAnyTool(group, ["Bash"]))) return;
  const message = "These hooks do not see a file that the model changes through the shell, as with sed -i.";
  yield { code: "guard-gap", at: document.locate([...editGuard.path, "matcher"]), message };
}

/** Whether the matcher of `group` matches any tool in `names`, under any agent's alias. */
function matchesAnyTool(group: RawHookGroup, names: readonly string[]): boolean {
  const matcher = getRestrictiveMatcher(group);
  if (matcher === undefined) return true;
  return matchesInAnyDialect(matcher, group.dialects, names.flatMap(listToolNames));
}

function matchesInAnyDialect(matcher: string, dialects: readonly Agent[], names: readonly string[]): boolean {
  return dialects.some((dialect) => matchesAnyName(matcher, dialect, names));
}
