import { listAcrossAgents } from "../../schemas/dialects.ts";
import { EVENTS, type EventName } from "../../schemas/events.ts";
import type { KeyPath } from "../../system/config-file.ts";
import type { ErrorCode } from "../../system/error-codes.ts";
import type { Problem } from "../../system/errors.ts";
import { findClosestName } from "../../system/suggest-name.ts";
import type { Definition } from "./declaration.ts";
import { compileMatcher, getMatcherHint } from "./matcher.ts";
import { describesToolInput, findMisspeltTools, suggestTool } from "./misspelt-tools.ts";

/** A problem whose position is still a key path. */
export interface Diagnostic extends Pick<Problem, "code" | "message" | "severity" | "tool"> {
  path: KeyPath;
  /** The position is that of the key, not of its value. */
  atKey?: boolean;
  /** Whether this diagnostic makes gates block when the file is managed. */
  isBlocking?: boolean;
}

const HANDLER_TYPES = listAcrossAgents("handlerTypes");

/** Finds the reasons why a valid `matcher` misses calls that its author intended it to select. */
export function findMatcherMistakes(
  matcher: string,
  { event, dialect }: Pick<Definition, "event" | "dialect">,
  path: KeyPath,
): Diagnostic[] {
  if ("unsupported" in compileMatcher(matcher, dialect)) {
    const message = `hookcell cannot evaluate the regex "${matcher}", so these hooks run on every ${event} and cannot approve.`;
    return [{ code: "matcher-unsupported", path, message, severity: "warning" }];
  }
  const base = { code: "matcher-never-matches", path, severity: getSeverity(event) } as const;
  const hint = getMatcherHint(matcher, dialect);
  if (hint) return [{ ...base, message: hint }];
  if (EVENTS[event].match !== "tool_name") return [];
  if (describesToolInput(matcher, dialect)) {
    const message = `The matcher "${matcher}" never matches. A matcher sees only the tool's name: test the input with "if", or in the hook.`;
    return [{ ...base, message }];
  }
  return findMisspeltTools(matcher, dialect).map(({ alternative, tool }) => ({
    ...base,
    message: `The matcher "${alternative}" does not match the tool "${tool}", so these hooks do not run for it.`,
    tool,
  }));
}

/** Finds the keys and values of a valid handler that have no effect although its author expects one. */
export function findHandlerMistakes(
  fields: Record<string, unknown>,
  { event, if: rule, handler }: Definition,
  path: KeyPath,
): Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  const addDiagnostic = (code: ErrorCode, key: string, message: string, overrides?: Partial<Diagnostic>): void => {
    diagnostics.push({ code, path: [...path, key], message, severity: getSeverity(event), ...overrides });
  };
  if (handler.type === "unsupported") {
    const { declaredType } = handler;
    if (!HANDLER_TYPES.includes(declaredType) && fields.command !== undefined)
      addDiagnostic("hook-invalid", "type", `This hook does not run: no agent has the type "${declaredType}".`);
    const message = `hookcell runs only command and http handlers, and "${declaredType}" is unsupported.`;
    addDiagnostic("handler-unsupported", "type", message, { severity: "warning" });
    return diagnostics;
  }

  for (const key of Object.keys(fields)) {
    const expected = key === "type" || key === "command" ? undefined : findClosestName(key, ["onFailure", "pin"]);
    if (expected && !Object.hasOwn(fields, expected))
      addDiagnostic("field-unknown", key, `"${key}" has no effect on a handler. The key is "${expected}".`, {
        atKey: true,
      });
  }
  const ruleTool = /^\s*(\w+)/.exec(rule ?? "")?.[1];
  const tool = ruleTool && suggestTool(ruleTool);
  if (rule && EVENTS[event].match !== "tool_name")
    addDiagnostic(
      "matcher-never-matches",
      "if",
      `This hook never runs: "if" tests a tool call, and ${event} has no tool call.`,
    );
  else if (tool && tool !== ruleTool)
    addDiagnostic(
      "matcher-never-matches",
      "if",
      `This hook does not run for the tool "${tool}": "if" names "${ruleTool}".`,
      {
        tool,
      },
    );
  return diagnostics;
}

/**
 * Returns `error` if `event` can block, since a mistake then loses a refusal. Errors reach the verdict, `trust` and
 * `install`.
 */
function getSeverity(event: EventName): Problem["severity"] {
  return EVENTS[event].outcomes.includes("block") ? "error" : "warning";
}
