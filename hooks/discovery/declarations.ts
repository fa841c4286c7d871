import { AGENT_CHOICES, DIALECTS, EVENT_SPELLINGS, isAgent, parseEventName } from "../../schemas/dialects.ts";
import type { EventName } from "../../schemas/events.ts";
import type { ConfigFile, KeyPath } from "../../system/config-file.ts";
import type { ErrorCode } from "../../system/error-codes.ts";
import { isRecord, type Problem } from "../../system/errors.ts";
import { findClosestName } from "../../system/suggest-name.ts";
import type { Declaration, Origin } from "./declaration.ts";
import { parseAlternateKey, parseGroup } from "./group.ts";
import type { Diagnostic } from "./mistakes.ts";
import { findSettingsInHooksFile } from "./unknown-settings.ts";

export interface ParsedDeclarations {
  declarations: Declaration[];
  problems: Problem[];
  /** The subset of `problems` that makes gates block if the file is managed. */
  blockingProblems: Problem[];
  /** The events for which the file calls hookcell's gateway. */
  gateway: EventName[];
}

/** Keys in an agent's `hooks` table that are not event names. */
export const NON_EVENT_KEY =
  /^(state|enabled|disabled|notifications|managed_dir|windows_managed_dir|description|[$_/#].*)$/;

/** The top-level keys that decide which hooks run. */
const HOOK_KEYS: readonly unknown[] = ["hooks", "dialect", "enabledPlugins"];

/**
 * Parses the hooks that `document` declares under `eventsPath`. An invalid entry is reported and does not affect the
 * others.
 */
export function parseDeclarations(
  document: ConfigFile,
  origin: Origin,
  eventsPath: KeyPath = ["hooks"],
): ParsedDeclarations {
  const result: ParsedDeclarations = { declarations: [], problems: [], blockingProblems: [], gateway: [] };
  const reportDiagnostic = ({ path, atKey, isBlocking, ...diagnostic }: Diagnostic, event?: EventName): void => {
    const position = document.locate(path, atKey ? "key" : undefined);
    const problem = { ...diagnostic, file: origin.file, ...position, ...(event && { event }) };
    result.problems.push(problem);
    if (isBlocking) result.blockingProblems.push(problem);
  };
  const reportBlockingError = (code: ErrorCode, path: KeyPath, message: string, event?: EventName): void =>
    reportDiagnostic(
      { code, path, message, severity: "error", atKey: code.startsWith("event-"), isBlocking: true },
      event,
    );

  const isHookcellFile = origin.owner === "hookcell";
  const declaredDialect = isHookcellFile ? document.data.dialect : undefined;
  const fileDialect = typeof declaredDialect === "string" && isAgent(declaredDialect) ? declaredDialect : undefined;
  if (declaredDialect != null && !fileDialect) {
    const message = `"dialect" must be ${AGENT_CHOICES}, got ${JSON.stringify(declaredDialect)}. No hook in the file runs.`;
    reportBlockingError("config-invalid", ["dialect"], message);
    return result;
  }

  for (const { key, topKey, position, losesValue } of document.repeatedKeys) {
    if (!HOOK_KEYS.includes(topKey) || /^([$_/#]|description$|comment$)/.test(key)) continue;
    const message = `Duplicate key "${key}": this value replaces the earlier one. Merge the two values.`;
    const severity = losesValue ? "error" : "warning";
    result.problems.push({ code: "key-repeated", file: origin.file, ...position, message, severity });
  }
  for (const [key, value] of eventsPath.length === 1 ? Object.entries(document.data) : []) {
    const event = parseEventName(key);
    if (event)
      reportBlockingError("event-misplaced", [key], `These hooks do not run: "${key}" must be inside "hooks".`, event);
    else if (
      key !== "hooks" &&
      isRecord(value) &&
      Object.keys(value).some(parseEventName) &&
      findClosestName(key, ["hooks"])
    ) {
      const message = `These hooks do not run: "${key}" is not a recognized key; expected "hooks".`;
      reportDiagnostic({ code: "event-misplaced", path: [key], atKey: true, message, severity: "error" });
    }
  }

  if (isHookcellFile && !origin.plugin && !origin.named && origin.source !== "project" && origin.file.endsWith(".json"))
    result.problems.push(...findSettingsInHooksFile(document));

  const events = getValueAtPath(document, eventsPath);
  if (events != null && !isRecord(events))
    reportBlockingError("config-invalid", eventsPath, '"hooks" must be an object with a list for each event.');
  for (const [key, groups] of Object.entries(isRecord(events) ? events : {})) {
    if (NON_EVENT_KEY.test(key) || groups === null) continue;
    const alternateEvent = parseAlternateKey(key, groups, origin, fileDialect);
    const event = alternateEvent ?? parseEventName(key);
    const path = [...eventsPath, key];
    const { title, events: supportedEvents, unsupportedEvents } = DIALECTS[origin.dialect];
    if (origin.isForeign && !(event && supportedEvents.includes(event))) continue;
    if (unsupportedEvents?.includes(key) && !isHookcellFile) {
      const message = `hookcell does not support ${key}, so it leaves these hooks to ${title}, outside the sandbox.`;
      reportDiagnostic({ code: "event-unknown", path, atKey: true, message, severity: "warning" });
    } else if (!event) {
      // A newer agent version may define events that hookcell does not support.
      const mayBeNew = !isHookcellFile && origin.source === "managed" && !findClosestName(key, EVENT_SPELLINGS);
      const message = `These hooks do not run: no agent has an event "${key}".`;
      const severity = mayBeNew ? "warning" : "error";
      reportDiagnostic({ code: "event-unknown", path, atKey: true, message, severity, isBlocking: isHookcellFile });
    } else if (Array.isArray(groups)) {
      const context = {
        origin,
        event,
        fileDialect,
        isAlternateFormat: alternateEvent !== undefined,
        result,
        reportDiagnostic: (diagnostic: Diagnostic) => reportDiagnostic(diagnostic, event),
      };
      for (const [index, group] of groups.entries()) parseGroup(group, [...path, index], context);
    } else reportBlockingError("hook-invalid", path, `These hooks do not run: "${key}" must be a list.`, event);
  }
  return result;
}

export function getValueAtPath({ data }: ConfigFile, eventsPath: KeyPath): unknown {
  return eventsPath.reduce<unknown>(
    (value, key) => (isRecord(value) || Array.isArray(value) ? Reflect.get(value, key) : undefined),
    data,
  );
}
