import { randomUUID } from "node:crypto";
import type { Agent } from "../schemas/dialects.ts";
import { DEFAULT_DIALECT } from "../schemas/dialects.ts";
import { EVENTS, type EventName } from "../schemas/events.ts";
import type { Payload } from "../schemas/generated/payload.js";
import { translatePayload } from "./translate.ts";

const SAMPLE_TOOL_INPUTS = new Map<string, object>(
  Object.entries({
    Bash: { command: "echo hello" },
    Read: { file_path: "README.md" },
    Write: { file_path: "notes.txt", content: "hello\n" },
    Edit: { file_path: "notes.txt", old_string: "hello", new_string: "goodbye", replace_all: false },
  }),
);

/**
 * Returns a sample payload for the event `name` in the dialect of `agent`. `fields` overrides fields by Claude Code's
 * names.
 */
export function samplePayload(
  name: EventName,
  cwd: string,
  agent: Agent = DEFAULT_DIALECT,
  fields: Partial<Payload> = {},
): Payload {
  const eventDefinition = EVENTS[name];
  const payload: Payload = {
    session_id: randomUUID(),
    transcript_path: null,
    cwd,
    hook_event_name: name,
    permission_mode: "default",
    ...eventDefinition.sample,
    ...(eventDefinition.match === "tool_name" && {
      tool_use_id: "call-1",
      tool_input: SAMPLE_TOOL_INPUTS.get(fields.tool_name ?? "Bash") ?? {},
    }),
    ...fields,
  };
  return (
    translatePayload({ name, eventDefinition, agent: DEFAULT_DIALECT, payload }, name, agent)[0]?.payload ?? payload
  );
}
