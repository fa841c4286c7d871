import { readFileSync } from "node:fs";
import { normalize } from "node:path";
import { listUnusedOverrides } from "../../../agents/sample-overrides.ts";
import { validateGrant } from "../../../policies/grants.ts";
import { DEFAULTS } from "../../../policies/policy.ts";
import { AGENTS, type Agent, DIALECTS, EVENT_SPELLINGS, parseEventName } from "../../../schemas/dialects.ts";
import { EVENTS, type EventName } from "../../../schemas/events.ts";
import { type CaseFile, isCaseFile } from "../../../schemas/generated/cases.js";
import { listConfigViolations } from "../../../schemas/validate.ts";
import { type ConfigFile, isProblem, type KeyPath, readConfigFile } from "../../../system/config-file.ts";
import { formatProblem, getErrorMessage, HookcellError, isRecord, type Problem } from "../../../system/errors.ts";
import { resolvePackagePath } from "../../../system/package.ts";
import { findClosestName } from "../../../system/suggest-name.ts";
import { isScratchGrant, isScratchPath, isScratchVariable } from "./path-validation.ts";
import { buildCaseEvent } from "./payload.ts";

export type CaseDefinition = CaseFile["cases"][number];

export interface TestCase {
  file: string;
  line: number;
  definition: CaseDefinition;
  event: EventName;
  /** The agents that the case selects and that support `event`. */
  hosts: Agent[];
}

type Violation = [path: KeyPath, message: string];

const MAX_PROBLEMS = 20;

/**
 * Reads the test cases in `files`. Throws one error that lists the violations of all files, so that no case is skipped
 * silently.
 */
export function readCases(files: readonly string[]): TestCase[] {
  const problems: Problem[] = [];
  const cases = files.flatMap((file) => {
    const document = readConfigFile(file, DEFAULTS["limits.config_bytes"]);
    if (!isProblem(document)) return parseCaseFile(document, problems);
    problems.push(document);
    return [];
  });
  if (problems.length === 0) return cases;
  const lines = problems.slice(0, MAX_PROBLEMS).map(formatProblem);
  if (problems.length > MAX_PROBLEMS) lines.push(`and ${problems.length - MAX_PROBLEMS} more`);
  throw new HookcellError("cases-invalid", ["No case ran, because of these errors:", ...lines].join("\n  "), "");
}

function parseCaseFile({ file, data, locate }: ConfigFile, problems: Problem[]): TestCase[] {
  const reportViolation = ([path, message]: Violation): void => {
    problems.push({ code: "cases-invalid", file, ...locate(path), message, severity: "error" });
  };
  if (!isCaseFile(data)) {
    for (const violation of listSchemaViolations(data)) reportViolation(violation);
    return [];
  }
  return data.cases.flatMap((definition, index): TestCase[] => {
    const keyPath = ["cases", index];
    const spelling = definition.event ?? definition.payload?.hook_event_name;
    const event = typeof spelling === "string" ? parseEventName(spelling) : undefined;
    if (!event) {
      const problem =
        typeof spelling === "string"
          ? `No agent has an event "${spelling}".${formatSuggestion(spelling, EVENT_SPELLINGS)}`
          : 'This case names no event. Add one, such as "event": "PreToolUse".';
      reportViolation([[...keyPath, "event"], problem]);
      return [];
    }
    const hosts = (definition.hosts ?? data.hosts ?? AGENTS).filter((host) => DIALECTS[host].events.includes(event));
    if (hosts.length === 0) reportViolation([[...keyPath, "hosts"], `None of the agents in "hosts" fires ${event}.`]);
    for (const [path, message] of validateCase(definition, event)) reportViolation([[...keyPath, ...path], message]);
    return [{ file, line: locate(keyPath).line, definition, event, hosts }];
  });
}

/**
 * Lists the schema violations of `data`. Unknown keys come first, because an unknown key is often a misspelled required
 * key.
 */
function listSchemaViolations(data: unknown): Violation[] {
  const errors = isCaseFile.errors ?? [];
  const toKeyPath = (path: readonly string[]): KeyPath =>
    path.map((step) => (/^\d+$/.test(step) ? Number(step) : step));
  const unknownKeyViolations = errors.flatMap(({ keyword, instancePath, schemaPath, params }): Violation[] => {
    if (keyword !== "additionalProperties") return [];
    const key = String(params.additionalProperty);
    const path = toKeyPath(instancePath.split("/").slice(1));
    const validNames = listSchemaKeys(schemaPath);
    const hint = formatSuggestion(key, validNames) || ` The keys are: ${validNames.join(", ")}.`;
    return [[[...path, key], `"${key}" is not a key here.${hint}`]];
  });
  const others = listConfigViolations(
    { errors: errors.filter(({ keyword }) => keyword !== "additionalProperties") },
    data,
  );
  return [
    ...unknownKeyViolations,
    ...others.map(
      ({ path, message }): Violation => [toKeyPath(path), `${path.length > 0 ? "" : "The case file "}${message}.`],
    ),
  ];
}

/** Returns the keys that the schema allows in the object whose `additionalProperties` error has `schemaPath`. */
function listSchemaKeys(schemaPath: string): string[] {
  const schema: unknown = JSON.parse(readFileSync(resolvePackagePath("dist/schemas/CaseFile.json"), "utf8"));
  const steps = [...schemaPath.split("/").slice(1, -1), "properties"];
  return Object.keys(steps.reduce((parent, key) => (isRecord(parent) ? parent[key] : undefined), schema) ?? {});
}

function validateCase(definition: CaseDefinition, event: EventName): Violation[] {
  const { files = {}, env = {}, grants = [], expect, payload } = definition;
  const eventDefinition = EVENTS[event];
  const violations = listUnusedOverrides(event, definition).map(
    (key): Violation => [[key], `${event} has no "${key}". Set its fields in "payload".`],
  );
  if (expect.outcome !== "proceed" && !eventDefinition.outcomes.includes(expect.outcome))
    violations.push([
      ["expect", "outcome"],
      `${event} can end only in ${["proceed", ...eventDefinition.outcomes].join(", ")}.`,
    ]);

  const outsideMessage = "is not a file in the case's scratch directories. Use a path in the project, or under ~/.";
  const names = Object.keys(files).map((name) => normalize(name));
  for (const [keyPath, paths] of [
    [["files"], files],
    [["expect", "files"], expect.files ?? {}],
  ] as const) {
    for (const name of Object.keys(paths)) {
      const normalized = normalize(name);
      if (!isScratchPath(name) || /^[.~]$|\/$/.test(normalized))
        violations.push([[...keyPath, name], `"${name}" ${outsideMessage}`]);
      else if (paths === files && (normalized === ".git" || names.some((other) => other.startsWith(`${normalized}/`))))
        violations.push([[...keyPath, name], `"${name}" cannot be both a file and a directory.`]);
    }
  }
  for (const name of Object.keys(env).filter((name) => !isScratchVariable(name)))
    violations.push([["env", name], `A case cannot set "${name}". To set it for a hook, use the hook's own "env".`]);
  for (const [index, grant] of grants.entries()) {
    const scopeMessage = `A case cannot give "${grant}", which extends outside its scratch directory. For network access, use --grant.`;
    const violation = validateGrant(grant) ?? (isScratchGrant(grant) ? undefined : scopeMessage);
    if (violation) violations.push([["grants", index], violation]);
  }
  const payloadEventName =
    isRecord(payload) && typeof payload.hook_event_name === "string" ? payload.hook_event_name : event;
  if (parseEventName(payloadEventName) !== event)
    return [
      ...violations,
      [["payload", "hook_event_name"], `Expected "hook_event_name" to be ${event}, got "${payloadEventName}".`],
    ];
  try {
    buildCaseEvent(definition, event, "/project");
  } catch (error) {
    violations.push([["payload"], getErrorMessage(error)]);
  }
  return violations;
}

function formatSuggestion(word: string, validNames: readonly string[]): string {
  const closestName = findClosestName(word, validNames);
  return closestName ? ` Did you mean "${closestName}"?` : "";
}
