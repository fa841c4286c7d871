import { parseGrant } from "../../../policies/grant-coverage.ts";
import { GRANTS, validateGrant } from "../../../policies/grants.ts";
import { AGENTS, EVENT_SPELLINGS, listAcrossAgents, parseEventName } from "../../../schemas/dialects.ts";
import { findClosestName } from "../../../system/suggest-name.ts";
import { findUnknownSettings } from "../../discovery/unknown-settings.ts";
import {
  type HookTable,
  isCommand,
  listEventEntries,
  type RawEntry,
  type RawHookGroup,
  supportsEvent,
} from "./hook-tables.ts";
import type { RuleDiagnostic } from "./rules.ts";

/** Fields that only hookcell reads, and that every agent ignores without an error. */
export const HOOKCELL_FIELDS = ["grants", "pin", "dialect", "hosts", "movedFrom"];
export const HANDLER_FIELDS = [...listAcrossAgents("handlerFields"), "grants", "pin"];
export const GROUP_FIELDS = [...listAcrossAgents("groupFields"), "dialect", "hosts", "movedFrom"];
export const HANDLER_TYPES = listAcrossAgents("handlerTypes");

/** Matches keys that serve only as documentation. */
export const ANNOTATION_KEY = /^(id|name|description|comment|[$_/#].*)$/;

const CHOICES: Readonly<Record<string, readonly string[]>> = {
  onFailure: ["continue", "ask", "block"],
  dialect: AGENTS,
};
const GRANT_KINDS = Object.keys(GRANTS).map((grant) => parseGrant(grant)[0]);

/**
 * Reports misspelled keys and values. A diagnostic with an empty `message` only adds its `suggestion` to the discovery
 * diagnostic at the same position.
 */
export function* checkSpelling(table: HookTable, groups: readonly RawHookGroup[]): Generator<RuleDiagnostic> {
  const { document, keyPath, origin } = table;
  const { data, locate } = document;
  const events = EVENT_SPELLINGS.toSorted(
    (a, b) => Number(supportsEvent(origin.dialect, b)) - Number(supportsEvent(origin.dialect, a)),
  );

  for (const [key] of listEventEntries(table).filter(([name]) => !parseEventName(name)))
    yield {
      code: "event-unknown",
      at: locate([...keyPath, key], "key"),
      message: "",
      suggestion: findClosestName(key, events),
    };
  for (const key of Object.keys(data).filter((name) => name !== "hooks" && findClosestName(name, ["hooks"])))
    yield { code: "event-misplaced", at: locate([key], "key"), message: "", suggestion: "hooks" };
  if (typeof data.dialect === "string")
    yield {
      code: "config-invalid",
      at: locate(["dialect"]),
      message: "",
      suggestion: findClosestName(data.dialect, AGENTS),
    };
  const isPolicy = document.file.endsWith(".toml") && origin.owner === "hookcell";
  for (const { path, suggestion } of isPolicy ? findUnknownSettings(data, true) : [])
    yield { code: "setting-unknown", at: locate(path), message: "", suggestion };

  function* checkFields(
    { path, fields }: RawEntry,
    validFields: readonly string[],
    entryKind: string,
  ): Generator<RuleDiagnostic> {
    for (const [key, value] of Object.entries(fields)) {
      const choices = Object.hasOwn(CHOICES, key) ? CHOICES[key] : undefined;
      if (typeof value === "string" && choices && !choices.includes(value))
        yield {
          code: "hook-invalid",
          at: locate([...path, key]),
          message: "",
          suggestion: findClosestName(value, choices),
        };
      if (validFields.includes(key) || ANNOTATION_KEY.test(key) || value === null) continue;
      const expectedKind = HANDLER_FIELDS.includes(key) ? "handler" : GROUP_FIELDS.includes(key) && "group";
      yield {
        code: "field-unknown",
        at: locate([...path, key], "key"),
        message: `"${key}" has no effect on a ${entryKind}.${expectedKind ? ` Move it to the ${expectedKind}.` : ""}`,
        suggestion: expectedKind ? undefined : findClosestName(key, validFields),
      };
    }
  }

  for (const group of groups) {
    if (!group.flat) yield* checkFields(group, GROUP_FIELDS, "group");
    for (const handler of group.handlers) {
      const { path, fields } = handler;
      const { type, grants } = fields;
      if (isCommand(handler))
        yield* checkFields(handler, group.flat ? [...HANDLER_FIELDS, ...GROUP_FIELDS] : HANDLER_FIELDS, "handler");
      else if (typeof type === "string" && !HANDLER_TYPES.includes(type)) {
        const message = `This hook does not run: no agent has the type "${type}".`;
        yield {
          code: "hook-invalid",
          at: locate([...path, "type"]),
          message,
          suggestion: findClosestName(type, HANDLER_TYPES),
        };
      }
      for (const [index, grant] of (Array.isArray(grants) ? grants : []).entries()) {
        if (typeof grant !== "string" || !validateGrant(grant)) continue;
        const [kind] = parseGrant(grant);
        const correctedGrant = (findClosestName(kind, GRANT_KINDS) ?? kind) + grant.slice(kind.length);
        const suggestion = validateGrant(correctedGrant) ? undefined : correctedGrant;
        yield { code: "hook-invalid", at: locate([...path, "grants", index]), message: "", suggestion };
      }
    }
  }
}
