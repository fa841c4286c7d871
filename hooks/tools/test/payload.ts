import { resolve } from "node:path";
import { type HookEvent, parseHookEvent } from "../../../agents/event.ts";
import { samplePayload } from "../../../agents/sample.ts";
import { buildSampleWithOverrides } from "../../../agents/sample-overrides.ts";
import { translatePayload } from "../../../agents/translate.ts";
import type { Agent } from "../../../schemas/dialects.ts";
import type { EventName } from "../../../schemas/events.ts";
import type { Payload } from "../../../schemas/generated/payload.js";
import { isWithin } from "../../../system/paths.ts";
import type { CaseDefinition } from "./read.ts";

/**
 * Builds the event of a test case, in the dialect of `definition.payload`. Recorded paths outside `project` are
 * discarded.
 */
export function buildCaseEvent(definition: CaseDefinition, name: EventName, project: string): HookEvent {
  const tool = definition.tool ?? definition.payload?.tool_name;
  const adjusted = buildSampleWithOverrides(name, project, {
    ...definition,
    tool: typeof tool === "string" ? tool : undefined,
    file: definition.file === undefined ? undefined : resolve(project, definition.file),
  });
  const { agent } = parseHookEvent({ ...adjusted, ...definition.payload }, undefined);
  const event = parseHookEvent({ ...samplePayload(name, project, agent, adjusted), ...definition.payload }, agent);

  const resolveProjectPath = (path: string | null | undefined): string | undefined =>
    path && isWithin(resolve(project, path), project) ? resolve(project, path) : undefined;
  const { cwd, transcript_path, agent_transcript_path } = event.payload;
  const paths = {
    cwd: resolveProjectPath(cwd) ?? project,
    transcript_path: resolveProjectPath(transcript_path) ?? null,
    ...(agent_transcript_path && { agent_transcript_path: resolveProjectPath(agent_transcript_path) ?? null }),
  };
  return { ...event, payload: { ...event.payload, ...paths } };
}

/**
 * Translates `event` to the payload that `agent` would send. Returns `undefined` for a multi-file patch that `agent`
 * cannot send as one call.
 */
export function toAgentPayload(agent: Agent, event: HookEvent): Payload | undefined {
  const views = translatePayload(event, event.name, agent);
  return views.length === 1 ? views[0]?.payload : undefined;
}
