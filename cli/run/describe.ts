import type { HostEvent, ToolCall, TurnEnd } from "../../engine/host/index.ts";
import type { ApprovalRequest, ToolItem } from "../../extensions/api/index.ts";
import { isRefusal } from "../../schemas/verdict.ts";
import { isRecord } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { describeImage } from "../../system/image.ts";

export interface Line {
  style: "dim" | "red" | "yellow" | "cyan";
  text: string;
}

/** Returns the lines to display for `event`, excluding assistant text. */
export function describeEvent(event: HostEvent): Line[] {
  switch (event.type) {
    case "turn.started":
      return event.turn.source === "user" ? [] : [{ style: "dim", text: `↻ ${event.turn.source}` }];
    case "turn.ended":
      return describeTurnEnd(event);
    case "tool.started":
      return [{ style: "cyan", text: `● ${escapeLine(`${event.call.name} ${summarizeToolInput(event.call)}`, 200)}` }];
    case "item.completed":
      if (event.item.type === "compaction") return [{ style: "dim", text: "History was compacted." }];
      return event.item.type === "tool" ? describeToolResult(event.item) : [];
    case "subagent.started":
      return [{ style: "dim", text: `  [${event.thread.name}] Started.` }];
    case "subagent.ended":
      return [{ style: "dim", text: `  [${event.thread.name}] Ended: ${event.status}.` }];
    case "hook.verdict": {
      const lines = event.messages.map((message): Line => ({ style: "yellow", text: `  ${message}` }));
      if (!isRefusal(event.outcome)) return lines;
      return [...lines, { style: "red", text: `  ${event.event} hook: ${event.outcome}. ${event.reason ?? ""}` }];
    }
    case "approval.resolved":
      return [{ style: "dim", text: `  ${event.approved ? "Approved" : "Not approved"} by ${event.by}.` }];
    case "model.retry":
      return [{ style: "yellow", text: `${event.message} Trying again in ${event.waitMs / 1000} s.` }];
    case "skill.invoked":
      return [{ style: "dim", text: `Using the skill ${event.skill.name}.` }];
    case "warning":
      return [{ style: "yellow", text: `Warning (${event.source}): ${event.message}` }];
    case "notice":
      return [{ style: "cyan", text: event.message }];
    default:
      return [];
  }
}

/** Formats an approval request. `input` is never truncated, so the user sees everything that they approve. */
export function describeRequest({ itemId, tool, input, reason }: ApprovalRequest): string {
  if (itemId === null) return `${tool}: ${reason}`;
  const fields = Object.entries(isRecord(input) ? input : {}).map(
    ([name, value]) =>
      `  ${escapeLine(name)}: ${escapeLine(typeof value === "string" ? value : JSON.stringify(value))}`,
  );
  return [`${tool} needs your approval. ${reason}`, ...fields].join("\n");
}

function describeTurnEnd({ status, reason }: TurnEnd): Line[] {
  if (status === "completed") return [];
  if (status === "interrupted") return [{ style: "yellow", text: "Interrupted. What already ran was not undone." }];
  // For a hook's refusal, the `hook.verdict` event has already displayed `reason`.
  const isHookRefusal = status === "blocked" || status === "stopped";
  return [{ style: "red", text: isHookRefusal ? `The turn was ${status} by a hook.` : `Turn ${status}: ${reason}` }];
}

function describeToolResult({ outcome, output, images = [], updatedInput }: ToolItem): Line[] {
  const lines = output.trimEnd().split("\n");
  const overflowNotice = lines.length > 3 ? [`… ${lines.length - 3} more lines`] : [];
  const previewLines = [...(output ? lines.slice(0, 3) : []), ...overflowNotice].map(
    (line) => `  ${escapeLine(line, 200)}`,
  );
  return [
    ...(updatedInput ? [`  A hook rewrote the input: ${escapeLine(JSON.stringify(updatedInput), 200)}`] : []),
    ...(outcome === "blocked" && output.startsWith("Blocked by") ? [] : previewLines),
    ...images.map((image) => `  [${describeImage(image)}]`),
  ].map((text) => ({ style: outcome === "completed" ? "dim" : "red", text }));
}

function summarizeToolInput({ input }: ToolCall): string {
  if (isRecord(input) && input.dangerouslyDisableSandbox === true) return `(outside the sandbox) ${input.command}`;
  const primaryArgument = isRecord(input)
    ? (input.command ?? input.file_path ?? input.url ?? input.prompt ?? input.query)
    : undefined;
  return typeof primaryArgument === "string" ? primaryArgument : JSON.stringify(input);
}
