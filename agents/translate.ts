import { resolve } from "node:path";
import { AGENTS, type Agent, DEFAULT_DIALECT, DIALECTS, getDialectEventName } from "../schemas/dialects.ts";
import type { EventName } from "../schemas/events.ts";
import type { Payload } from "../schemas/generated/payload.js";
import { isRecord } from "../system/errors.ts";
import type { HookEvent } from "./event.ts";
import { AGENT_DEFINITIONS } from "./index.ts";
import { listMcpNames } from "./mcp-names.ts";
import { formatPatch, parsePatchCalls } from "./patch.ts";

/** An event's payload, translated to one hook dialect. */
export interface TranslatedPayload {
  payload: Payload;
  subject: Subject;
  /** `tool_input` has a different structure than the agent's, so a hook's rewrite cannot be applied. */
  reshaped: boolean;
  /** `payload` describes only one of the call's several files or URLs. */
  partial?: boolean;
  /** The payloads differ only in the possible name of one tool, so a hook runs on the first one that it matches. */
  isAlternative?: true;
}

const FILE_TOOLS = ["Edit", "Write"];

/** Returns the value that matchers test. A tool name is converted to Claude Code's name. */
export function getMatchValue(event: HookEvent): string {
  const { eventDefinition, payload, agent } = event;
  const value = eventDefinition.match === undefined ? "" : payload[eventDefinition.match];
  if (typeof value !== "string") return "";
  if (eventDefinition.match !== "tool_name")
    return eventDefinition.matchPart ? (eventDefinition.matchPart.exec(value)?.[0] ?? "") : value;
  const mcp = payload.mcp_context;
  if (isRecord(mcp) && typeof mcp.server_name === "string") return `mcp__${mcp.server_name}__${mcp.tool_name}`;
  const { toolNames } = DIALECTS[agent];
  for (const name in toolNames) if (toolNames[name] === value) return name;
  return listMcpNames(event)[0] ?? value;
}

/** Returns every subject that `event` can have in `dialect`. `translatePayload` determines which of them apply. */
export function listSubjects(event: HookEvent, dialect: Agent): Subject[] {
  const subject = getMatchValue(event);
  if (event.eventDefinition.match !== "tool_name")
    return [{ names: [subject], aliases: [], unknown: !subject && event.eventDefinition.matchPart !== undefined }];
  const tools = isPatch(event) ? FILE_TOOLS : new Set([subject, ...listMcpNames(event)]);
  return Array.from(tools, (tool) => buildToolSubject(tool, dialect, event));
}

/** Translates `event` to `dialect`. Returns one payload, or one for each file of a Codex patch or URL of a fetch. */
export function translatePayload(event: HookEvent, hookEvent: EventName, dialect: Agent): TranslatedPayload[] {
  const { payload, agent, eventDefinition } = event;
  const basePayload: Payload = {
    ...payload,
    hook_event_name: getDialectEventName(dialect, hookEvent),
    ...(agent !== dialect && translateFields(event, dialect)),
  };
  const subjects = listSubjects(event, dialect);
  const merged = {
    ...subjects[0],
    names: subjects.flatMap(({ names }) => names),
    aliases: subjects.flatMap(({ aliases }) => aliases),
  };
  const unchanged: TranslatedPayload = { payload: basePayload, subject: merged, reshaped: false };
  if (agent === dialect || eventDefinition.match !== "tool_name") return [unchanged];

  const tool = getMatchValue(event);
  const input = isRecord(payload.tool_input) ? payload.tool_input : {};
  const cwd = payload.cwd ?? "/";
  const buildToolPayload = (name: string, tool_input: unknown, reshaped: boolean): TranslatedPayload => {
    const subject = buildToolSubject(name, dialect, event);
    return { payload: { ...basePayload, tool_name: subject.names[0] ?? name, tool_input }, subject, reshaped };
  };
  /** `fileInput` has Claude Code's field names. */
  const buildFilePayload = (name: string, fileInput: ToolInput, reshaped: boolean): TranslatedPayload => {
    if (DIALECTS[dialect].patchTool && (name === "Edit" || name === "Write"))
      return buildToolPayload(name, { command: formatPatch({ tool: name, input: fileInput }) }, true);
    const [renamed] = translateToolInput(name, fileInput, DEFAULT_DIALECT, dialect) ?? [];
    return buildToolPayload(name, renamed ?? fileInput, reshaped || renamed !== undefined);
  };
  if (isPatch(event)) {
    const calls = typeof input.command === "string" ? parsePatchCalls(input.command, cwd) : [];
    return calls.length > 0 && !DIALECTS[dialect].patchTool
      ? calls.map((call) => ({ ...buildFilePayload(call.tool, call.input, true), partial: calls.length > 1 }))
      : [unchanged];
  }
  if ([...FILE_TOOLS, "Read"].includes(tool) && isRecord(payload.tool_input)) {
    const [renamed] = translateToolInput(tool, input, agent, DEFAULT_DIALECT) ?? [];
    const { file_path: path } = renamed ?? input;
    const fileInput = { ...(renamed ?? input), ...(typeof path === "string" && { file_path: resolve(cwd, path) }) };
    return [buildFilePayload(tool, fileInput, renamed !== undefined)];
  }
  const mcpNames = listMcpNames(event);
  if (mcpNames.length > 1)
    return mcpNames.map((name) => ({ ...buildToolPayload(name, payload.tool_input, false), isAlternative: true }));
  const inputs = translateToolInput(tool, input, agent, dialect);
  if (inputs) return inputs.map((each) => ({ ...buildToolPayload(tool, each, true), partial: inputs.length > 1 }));
  return [buildToolPayload(tool, payload.tool_input, false)];
}

/** Tests whether a tool other than `Bash` runs a shell command in this call. */
export function isShellCall({ agent, payload: { tool_name = "", tool_input } }: HookEvent): boolean {
  return DIALECTS[agent].shellTools?.includes(tool_name) === true && isRecord(tool_input) && "command" in tool_input;
}

function isPatch({ agent, payload }: HookEvent): boolean {
  return payload.tool_name === (DIALECTS[agent].patchTool ?? DIALECTS[agent].optionalPatchTool);
}

function buildToolSubject(tool: string, dialect: Agent, event: HookEvent): Subject {
  const getToolName = (agent: Agent): string => {
    const { toolNames, patchTool, mcpSeparator, omitsMcpPrefix } = DIALECTS[agent];
    if (patchTool && FILE_TOOLS.includes(tool)) return patchTool;
    if (Object.hasOwn(toolNames, tool)) return toolNames[tool] ?? tool;
    if (!tool.startsWith("mcp__")) return tool;
    return (omitsMcpPrefix ? tool.slice("mcp__".length) : tool).replaceAll("__", mcpSeparator);
  };
  const primaryName = dialect === event.agent ? (event.payload.tool_name ?? tool) : getToolName(dialect);
  const { toolAliases } = DIALECTS[dialect];
  const alternateNames = (Object.hasOwn(toolAliases, primaryName) && toolAliases[primaryName]) || [];
  const subject = { names: [primaryName, ...alternateNames], aliases: [tool, ...AGENTS.map(getToolName)] };
  if (isShellCall(event)) {
    const shellNames = AGENTS.map((agent) => DIALECTS[agent].toolNames.Bash ?? "Bash");
    return { names: [primaryName, DIALECTS[dialect].toolNames.Bash ?? "Bash"], aliases: shellNames };
  }
  return event.client?.addToolAliases(subject, tool) ?? subject;
}

/** Translates the payload fields that differ between agents, other than `tool_name` and `tool_input`. */
function translateFields({ payload, agent, eventDefinition }: HookEvent, dialect: Agent): Partial<Payload> {
  const { tool_response: response, tool_input: input } = payload;
  const text = isRecord(response) ? getResponseText(response) : response;
  const { formatToolResponse, lastMessageField } = AGENT_DEFINITIONS[dialect].payload;
  const lastMessage = payload[AGENT_DEFINITIONS[agent].payload.lastMessageField];
  return {
    ...(typeof text === "string" && input !== undefined && { tool_response: formatToolResponse(text) }),
    ...(eventDefinition.continues && lastMessage !== undefined && { [lastMessageField]: lastMessage }),
  };
}

/** Returns the command output or file content in a `tool_response`. */
function getResponseText({ llmContent, stdout, stderr, file }: Record<string, unknown>): unknown {
  if (typeof stdout === "string") return `${stdout}${stderr ?? ""}`;
  return llmContent ?? (isRecord(file) && file.content);
}

type ToolInput = Readonly<Record<string, unknown>>;

/**
 * Returns `input` with the fields that dialect `to` expects, once for each fetched URL. Returns `undefined` if no field
 * needs translation.
 */
export function translateToolInput(tool: string, input: ToolInput, from: Agent, to: Agent): ToolInput[] | undefined {
  const [sourceDialect, targetDialect] = [DIALECTS[from], DIALECTS[to]];
  if (tool === "WebFetch" && sourceDialect.urlsInPrompt !== targetDialect.urlsInPrompt) {
    const { url, prompt = "" } = input;
    if (targetDialect.urlsInPrompt)
      return typeof url === "string" ? [{ ...input, prompt: `${url} ${prompt}` }] : undefined;
    const urls = [...new Set(String(prompt).split(/\s+/))].filter((word) => word.includes("://"));
    return url === undefined && urls.length > 0 ? urls.map((each) => ({ ...input, url: each })) : undefined;
  }
  const [sourceNames, targetNames] = [sourceDialect, targetDialect].map(({ inputNames }) =>
    Object.hasOwn(inputNames, tool) ? inputNames[tool] : undefined,
  );
  const addedFields = Object.keys({ ...sourceNames, ...targetNames }).flatMap((field) => {
    const value = input[sourceNames?.[field] ?? field];
    return value === undefined ? [] : [[targetNames?.[field] ?? field, value] as const];
  });
  if (addedFields.length === 0) return undefined;
  // A search of several paths becomes one search for each.
  const [listField, values] = addedFields.find(([, value]) => Array.isArray(value) && value.length > 0) ?? [];
  const translated = { ...input, ...Object.fromEntries(addedFields) };
  return listField ? [values].flat().map((value) => ({ ...translated, [listField]: value })) : [translated];
}

/** The names that a matcher is tested against. */
export interface Subject {
  /** The names in the hook's dialect. */
  names: readonly string[];
  /** The equivalent names in other dialects. Only a literal matcher matches these. */
  aliases: readonly string[];
  /** The payload provides no name, so every matcher matches. */
  unknown?: boolean;
  /** The name of an MCP tool whose server the caller did not identify. */
  mcpToolName?: string;
}
