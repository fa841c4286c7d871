import { AGENTS, type Agent, DEFAULT_DIALECT, DIALECTS, EVENT_SPELLINGS, parseEventName } from "../schemas/dialects.ts";
import { EVENTS, type EventDefinition, type EventName } from "../schemas/events.ts";
import { isPayload, type Payload } from "../schemas/generated/payload.js";
import { parseWithSchema } from "../schemas/validate.ts";
import { getErrorMessage, HookcellError, isRecord } from "../system/errors.ts";
import { parseExactJson } from "../system/json.ts";
import type { ClientCodec } from "./definition.ts";
import { AGENT_DEFINITIONS, collectFromAgents } from "./index.ts";

export interface HookEvent {
  name: EventName;
  eventDefinition: EventDefinition;
  /** The dialect that `payload` is in. */
  agent: Agent;
  payload: Payload;
  /** Set if another program called `agent`'s hooks. `payload` is then decoded from that program's own format. */
  client?: ClientCodec;
  /** The `tool_input` that `payload.resolved_paths` describes. A rewrite of the input invalidates that list. */
  resolvedInput?: unknown;
  /** See `listMcpNames`. */
  mcpNames?: readonly string[];
}

const INVALID_PAYLOAD = {
  code: "payload-invalid",
  subject: "The payload",
  hint: "For a sample, run: hookcell fire EVENT --sample",
} as const;

const CLIENTS = collectFromAgents(({ clients }) => clients);

/** Maps each event name and tool name that differs from Claude Code's to the first agent that uses it. */
const AGENTS_BY_UNIQUE_NAME = new Map(
  AGENTS.toReversed().flatMap((agent) => {
    const { eventNames, toolNames, patchTool } = DIALECTS[agent];
    return [...Object.values(eventNames), ...Object.values(toolNames), patchTool ?? []]
      .flat()
      .map((name) => [name, agent] as const);
  }),
);

export function parseHookEvent(input: unknown, defaultAgent: Agent | undefined): HookEvent {
  const decoded = decodeClientPayload(input);
  const payload = parseWithSchema(
    isPayload,
    decoded?.payload ?? decodeAgentPayload(input, defaultAgent),
    INVALID_PAYLOAD,
  );
  const name = requireEventName(payload.hook_event_name);
  const eventDefinition = EVENTS[name];
  if (eventDefinition.match === "tool_name" && payload.tool_name === undefined) {
    throw new HookcellError(
      INVALID_PAYLOAD.code,
      `The payload of ${payload.hook_event_name} is missing the required field "tool_name".`,
      INVALID_PAYLOAD.hint,
    );
  }
  if (decoded) return { name, eventDefinition, agent: decoded.client.agent, payload, client: decoded.client };
  const agent =
    AGENTS_BY_UNIQUE_NAME.get(payload.hook_event_name) ??
    defaultAgent ??
    AGENTS_BY_UNIQUE_NAME.get(payload.tool_name ?? "") ??
    DEFAULT_DIALECT;
  return {
    name,
    eventDefinition,
    agent,
    payload,
    ...(payload.resolved_paths != null && { resolvedInput: payload.tool_input }),
  };
}

/** Converts `input`, which `agent` sent, to the common payload format. */
export function decodeAgentPayload(input: unknown, agent: Agent | undefined): unknown {
  return (agent && isRecord(input) && AGENT_DEFINITIONS[agent].codec?.decodePayload?.(input)) || input;
}

/** Returns `undefined` if `input` is in an agent's own format. */
export function decodeClientPayload(
  input: unknown,
): { client: ClientCodec; payload: Record<string, unknown> } | undefined {
  for (const client of CLIENTS) {
    const payload = client.decodePayload(input);
    if (payload) return { client, payload };
  }
  return undefined;
}

export function requireEventName(spelling: string): EventName {
  const name = parseEventName(spelling);
  if (name) return name;
  throw new HookcellError(
    "event-unknown",
    `No agent has an event "${spelling.slice(0, 80)}".`,
    `The events are: ${EVENT_SPELLINGS.join(", ")}.`,
  );
}

/** Parses `stream` as JSON. Throws as soon as the input exceeds `limitBytes`. Returns `undefined` for blank input. */
export async function readPayload(stream: AsyncIterable<Uint8Array>, limitBytes: number): Promise<unknown> {
  const chunks: Uint8Array[] = [];
  let byteCount = 0;
  for await (const chunk of stream) {
    byteCount += chunk.length;
    if (byteCount > limitBytes) throw createPayloadTooLargeError(limitBytes);
    chunks.push(chunk);
  }
  const text = new TextDecoder().decode(Buffer.concat(chunks));
  try {
    return text.trim() ? parseExactJson(text) : undefined;
  } catch (error) {
    throw new HookcellError(
      INVALID_PAYLOAD.code,
      `The payload is not JSON in UTF-8: ${getErrorMessage(error)}.`,
      INVALID_PAYLOAD.hint,
    );
  }
}

export function createPayloadTooLargeError(limitBytes: number): HookcellError {
  return new HookcellError(
    "payload-too-large",
    `The payload exceeds the limit of ${limitBytes} bytes.`,
    "Send a smaller payload, or raise limits.payload_bytes in the policy.",
  );
}
