import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { type Agent, DIALECTS, isAgent, parseAlternateEventName } from "../../schemas/dialects.ts";
import { EVENTS, type EventName } from "../../schemas/events.ts";
import { isGroup } from "../../schemas/generated/config.js";
import { removeNullFields } from "../../schemas/nulls.ts";
import { listConfigViolations, type Violation } from "../../schemas/validate.ts";
import type { KeyPath } from "../../system/config-file.ts";
import { isRecord } from "../../system/errors.ts";
import type { Origin } from "./declaration.ts";
import { getProcessCommand } from "./declaration.ts";
import type { ParsedDeclarations } from "./declarations.ts";
import { declareUnsupported, type GroupSettings, getEffectiveMatcher, parseDeclaration } from "./definition.ts";
import { isGateway } from "./gateway-entry.ts";
import { parseHttpDeclaration } from "./http-handler.ts";
import { compileMatcher } from "./matcher.ts";
import { type Diagnostic, findHandlerMistakes, findMatcherMistakes } from "./mistakes.ts";

export interface GroupContext {
  origin: Origin;
  event: EventName;
  /** The `dialect` key at the top of the file. */
  fileDialect: Agent | undefined;
  isAlternateFormat: boolean;
  result: ParsedDeclarations;
  reportDiagnostic(diagnostic: Diagnostic): void;
}

/** Adds the hooks of the group `entry`, which is at `path`, to `context.result`. */
export function parseGroup(entry: unknown, path: KeyPath, context: GroupContext): void {
  const { origin, event, fileDialect, result, reportDiagnostic } = context;
  const reportInvalid = (base: KeyPath, violations: readonly Violation[], isDropped: boolean): void => {
    for (const { path: field, message } of violations) {
      const effect = isDropped ? "does not run" : "runs without an invalid value";
      reportDiagnostic({
        code: "hook-invalid",
        path: [...base, ...field.map((key) => (/^\d+$/.test(key) ? Number(key) : key))],
        message: `This ${event} entry ${effect}: ${field.length > 0 ? "" : "it "}${message}.`,
        // Without `onFailure` or `pin`, the hook protects less than its author declared.
        severity: isDropped || field[0] === "onFailure" || field[0] === "pin" ? "error" : "warning",
        isBlocking: isDropped,
      });
    }
  };

  const isHookcellFile = origin.owner === "hookcell";
  const isFlatEntry = isRecord(entry) && isFlatGroup(entry, getGroupDialect(entry, origin, fileDialect));
  const fields = removeNullFields(isFlatEntry ? { ...entry, hooks: [entry] } : entry);
  const group: unknown = isRecord(fields) && {
    hooks: fields.hooks,
    matcher: (EVENTS[event].match && fields.matcher) || undefined,
    ...(isHookcellFile && { dialect: fields.dialect, hosts: fields.hosts }),
  };
  if (!isGroup(group) || !isRecord(fields)) {
    reportInvalid(path, listConfigViolations(isGroup, group), true);
    return;
  }

  const namedDialect = group.dialect ?? fileDialect;
  const dialect = namedDialect ?? origin.dialect;
  const movedFrom = isHookcellFile && typeof fields.movedFrom === "string" ? fields.movedFrom : undefined;
  const isAgentFormat = origin.source === "plugin" || origin.readAs !== undefined;
  const settings: GroupSettings = {
    event,
    dialect,
    isNative: !isHookcellFile || movedFrom !== undefined || (isAgentFormat && !namedDialect),
    matcher: ["", "*"].includes(group.matcher?.trim() ?? "") ? null : (group.matcher ?? null),
    sequential: fields.sequential === true,
    ...(context.isAlternateFormat && { isAlternateFormat: true }),
  };
  const matcher = getEffectiveMatcher(settings);
  const compiled = matcher === null ? undefined : compileMatcher(matcher, dialect);
  if (compiled && "error" in compiled) {
    const message = `These hooks do not run: the matcher ${compiled.error}.`;
    reportDiagnostic({
      code: "matcher-invalid",
      path: [...path, "matcher"],
      message,
      severity: "error",
      isBlocking: true,
    });
    return;
  }
  if (matcher !== null) findMatcherMistakes(matcher, settings, [...path, "matcher"]).forEach(reportDiagnostic);

  for (const key of isFlatEntry ? [] : ["onFailure", "pin", "command"].filter((name) => Object.hasOwn(fields, name))) {
    const message = `"${key}" has no effect on a group. Move it to the handler.`;
    reportDiagnostic({ code: "field-unknown", path: [...path, key], atKey: true, message, severity: "error" });
  }

  for (const [index, raw] of group.hooks.entries()) {
    const keyPath = isFlatEntry ? path : [...path, "hooks", index];
    const declaredFields = removeNullFields(raw);
    if (!isRecord(declaredFields)) {
      reportInvalid(keyPath, [{ path: [], message: "must be object" }], true);
      continue;
    }
    const handlerFields = AGENT_DEFINITIONS[dialect].codec?.decodeHandler?.(declaredFields) ?? declaredFields;
    const { type } = handlerFields;
    const { commandTypes, handlerTypes, ignoresHttpOn, title } = DIALECTS[dialect];
    const isHttp = type === "http" && handlerTypes.includes(type);
    const unsupported = typeof type === "string" && !isHttp && !commandTypes.includes(type) ? type : undefined;
    const { parsed, violations, ignoredKeys } = unsupported
      ? {
          parsed: declareUnsupported(unsupported, settings, origin.scope, handlerFields),
          violations: [],
          ignoredKeys: [],
        }
      : (isHttp ? parseHttpDeclaration : parseDeclaration)(handlerFields, settings, origin.scope);
    reportInvalid(keyPath, violations, !parsed);
    if (!parsed) continue;
    if (isGateway(getProcessCommand(parsed.definition))) {
      result.gateway.push(event);
      continue;
    }
    findHandlerMistakes(handlerFields, parsed.definition, keyPath).forEach(reportDiagnostic);
    for (const key of ignoredKeys) {
      const message = `${title} ignores "${key}", so hookcell does too. The field applies in hookcell's own hooks.json.`;
      reportDiagnostic({ code: "field-ignored", path: [...keyPath, key], atKey: true, message, severity: "warning" });
    }
    const hosts = origin.owner === "hookcell" ? group.hosts : [origin.owner];
    const isMoved = origin.source === "user" && hosts?.join() === dialect;
    result.declarations.push({
      ...origin,
      ...parsed,
      hosts,
      movedFrom: isMoved ? movedFrom : undefined,
      keyPath,
      ...(isHttp &&
        settings.isNative &&
        ignoresHttpOn?.includes(event) && { ignoredReason: `${title} runs no http handler on ${event}` }),
    });
  }
}

/** Tests whether `group` is a single handler written without the enclosing group. */
export function isFlatGroup(group: Record<string, unknown>, dialect: Agent): boolean {
  return group.hooks === undefined && (group.command !== undefined || DIALECTS[dialect].hasFlatEntries === true);
}

/** Returns the event that `key` denotes if it is an alternate event name in the dialect of each of `groups`. */
export function parseAlternateKey(
  key: string,
  groups: unknown,
  origin: Origin,
  fileDialect: unknown,
): EventName | undefined {
  const event = parseAlternateEventName(key);
  const isInDialect = (group: unknown) => parseAlternateEventName(key, getGroupDialect(group, origin, fileDialect));
  return event && [groups].flat().every(isInDialect) ? event : undefined;
}

function getGroupDialect(group: unknown, origin: Origin, fileDialect: unknown): Agent {
  const declared = origin.owner === "hookcell" && ((isRecord(group) && group.dialect) || fileDialect);
  return typeof declared === "string" && isAgent(declared) ? declared : origin.dialect;
}
