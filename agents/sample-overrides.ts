import { AGENTS, DEFAULT_DIALECT, DIALECTS } from "../schemas/dialects.ts";
import { EVENTS, type EventName } from "../schemas/events.ts";
import type { Payload } from "../schemas/generated/payload.js";
import { isRecord } from "../system/errors.ts";
import { samplePayload } from "./sample.ts";

/** The fields of a sample payload that a CLI flag or a test case can override. */
export interface SampleOverrides {
  tool?: string | undefined;
  command?: string | undefined;
  file?: string | undefined;
  prompt?: string | undefined;
}

/** Returns a sample payload for `event` in Claude Code's dialect, with the overrides applied. */
export function buildSampleWithOverrides(
  event: EventName,
  cwd: string,
  { tool, command, file, prompt }: SampleOverrides,
): Payload {
  const tool_name = getCanonicalToolName(tool) ?? (file === undefined ? "Bash" : "Write");
  const basePayload = samplePayload(
    event,
    cwd,
    DEFAULT_DIALECT,
    EVENTS[event].match === "tool_name" ? { tool_name } : {},
  );
  const input = { ...(command !== undefined && { command }), ...(file !== undefined && { file_path: file }) };
  return {
    ...basePayload,
    ...(isRecord(basePayload.tool_input) && { tool_input: { ...basePayload.tool_input, ...input } }),
    ...(prompt !== undefined && { prompt }),
  };
}

/** Returns the keys set in `overrides` for which `event` has no payload field. */
export function listUnusedOverrides(event: EventName, overrides: SampleOverrides): (keyof SampleOverrides)[] {
  const { sample, match } = EVENTS[event];
  return (["tool", "command", "file", "prompt"] as const).filter(
    (key) => overrides[key] !== undefined && !(key === "prompt" ? "prompt" in sample : match === "tool_name"),
  );
}

function getCanonicalToolName(tool: string | undefined): string | undefined {
  const names = AGENTS.flatMap((agent) => [
    ...Object.entries(DIALECTS[agent].toolNames),
    ["Edit", DIALECTS[agent].patchTool],
  ]);
  return tool && (names.find(([, dialectName]) => dialectName === tool)?.[0] ?? tool);
}
