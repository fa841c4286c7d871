import { parseHookEvent, readPayload, requireEventName } from "../../agents/event.ts";
import { samplePayload } from "../../agents/sample.ts";
import { buildSampleWithOverrides, listUnusedOverrides } from "../../agents/sample-overrides.ts";
import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { listConfigOwners } from "../../hooks/discovery/discover.ts";
import { loadManagedConfig } from "../../hooks/discovery/managed-config.ts";
import { AGENTS, type Agent, DEFAULT_DIALECT, getDialectEventName } from "../../schemas/dialects.ts";
import type { Payload } from "../../schemas/generated/payload.js";
import { HookcellError, isRecord } from "../../system/errors.ts";
import { parseExactJson } from "../../system/json.ts";
import type { Flags } from "../command.ts";

export const SAMPLE_OPTIONS = {
  tool: { value: "NAME", help: "The sample's tool (default: Bash)" },
  command: { value: "TEXT", help: "The sample's shell command" },
  file: { value: "PATH", help: "The file path in the sample's tool input" },
  prompt: { value: "TEXT", help: "The sample's prompt" },
  set: { value: "FIELD=VALUE", multiple: true, help: "Any other field of the sample; the value may be JSON" },
  sample: { help: "Print the sample instead of firing it" },
} as const;

/** Returns the payload on stdin. If there is none, or a sample flag is set, builds a sample of `eventArgument` from `flags`. */
export async function readOrBuildPayload(
  eventArgument: string | undefined,
  flags: Flags<typeof SAMPLE_OPTIONS>,
  host: Agent | undefined,
): Promise<Payload> {
  const event = eventArgument === undefined ? undefined : requireEventName(eventArgument);
  const hasSampleFlag = event && Object.keys(SAMPLE_OPTIONS).some((flag) => flag in flags);
  const getMaxPayloadBytes = (): number =>
    loadManagedConfig(listConfigOwners(host), resolveUserDirectories(process.env)).policy.settings[
      "limits.payload_bytes"
    ];
  const input =
    hasSampleFlag || process.stdin.isTTY ? undefined : await readPayload(process.stdin, getMaxPayloadBytes());

  if (input !== undefined) {
    const { name, payload } = parseHookEvent(
      eventArgument && isRecord(input) ? { hook_event_name: eventArgument, ...input } : input,
      host,
    );
    if (!event || name === event) return payload;
    throw new HookcellError(
      "usage",
      `The payload is a ${payload.hook_event_name} event, not ${eventArgument}.`,
      "Omit the EVENT argument, or send another payload.",
    );
  }
  if (!event)
    throw new HookcellError(
      "usage",
      "There is no payload on stdin, and no event is named.",
      "Try: hookcell fire PreToolUse --command 'ls'",
    );

  const [unsupportedField] = listUnusedOverrides(event, flags);
  if (unsupportedField)
    throw new HookcellError(
      "usage",
      `${eventArgument} has no ${unsupportedField}.`,
      "See its fields with --sample, and use --set.",
    );
  const agent =
    host ??
    (eventArgument === event
      ? DEFAULT_DIALECT
      : AGENTS.find((candidate) => getDialectEventName(candidate, event) === eventArgument));
  const fields = buildSampleWithOverrides(event, process.cwd(), flags);
  return parseHookEvent(
    {
      ...samplePayload(event, process.cwd(), agent, fields),
      ...Object.fromEntries((flags.set ?? []).map(parseFieldAssignment)),
    },
    host,
  ).payload;
}

function parseFieldAssignment(assignment: string): [string, unknown] {
  const [, field, value = ""] = /^(\w+)=(.*)$/s.exec(assignment) ?? [];
  if (!field) throw new HookcellError("usage", `"${assignment}" is not FIELD=VALUE.`, "Try: --set source=resume");
  try {
    return [field, parseExactJson(value)];
  } catch {
    return [field, value];
  }
}
