import { homedir } from "node:os";
import type { Image, Item, ToolItem } from "../../../extensions/api/index.ts";
import { isRecord } from "../../../system/errors.ts";
import { expandPath } from "../../../system/paths.ts";
import type { ToolCall } from "../../host/index.ts";
import { splitName } from "../dynamic.ts";

export interface WireItem {
  type: string;
  id: string;
  [field: string]: unknown;
}

type Call = ToolCall & Partial<ToolItem>;

/** Returns `[]` for a context item, which is sent to the model but hidden by front ends. */
export function toWireItems(item: Item, cwd: string): WireItem[] {
  const { id } = item;
  switch (item.type) {
    case "user":
      return [{ type: "userMessage", id, content: [{ type: "text", text: item.text, text_elements: [] }] }];
    case "assistant":
    case "reasoning":
      return [createTextItem(item.type, id, item.text)];
    case "tool":
      return [toToolItem(item, cwd)];
    case "compaction":
      return [{ type: "contextCompaction", id }];
    case "context":
      return [];
  }
}

export function createTextItem(of: "assistant" | "reasoning", id: string, text: string): WireItem {
  if (of === "assistant") return { type: "agentMessage", id, text };
  return { type: "reasoning", id, summary: text ? [text] : [], content: [] };
}

/** Converts a running or finished call. `outcome`, `errorCode` and `unavailable` are hookcell's additions. */
export function toToolItem(call: Call, cwd: string): WireItem {
  const { id, outcome, errorCode, unavailable } = call;
  return {
    id,
    ...buildToolFields(call, cwd),
    ...(outcome && { outcome }),
    ...(errorCode && { errorCode }),
    ...(unavailable && { unavailable }),
  };
}

function buildToolFields(call: Call, cwd: string): { type: string; [field: string]: unknown } {
  const { name, source, outcome, output = null, images = [] } = call;
  const input = call.updatedInput ?? call.input;
  const fields = source === "builtin" && isRecord(input) ? input : {};
  const status = outcome === undefined ? "inProgress" : outcome === "completed" ? outcome : "failed";
  const approvalStatus = outcome === "blocked" || outcome === "denied" ? "declined" : status;

  if (name === "Bash" && typeof fields.command === "string") {
    const { command } = fields;
    const commandActions = [{ type: "unknown", command }];
    const ended = { aggregatedOutput: output, exitCode: parseExitCode(call) };
    return { type: "commandExecution", command, cwd, commandActions, status: approvalStatus, ...ended };
  }
  const change = toFileChange(name, fields, cwd);
  if (change) return { type: "fileChange", changes: [change], status: approvalStatus };

  const [, server, tool] = (source !== "dynamic" && /^mcp__(.+?)__(.+)$/.exec(name)) || [];
  if (server) {
    const imageBlocks = images.map(({ mediaType, base64 }) => ({ type: "image", mimeType: mediaType, data: base64 }));
    const hasResult = status === "completed" || images.length > 0;
    const result = hasResult ? { content: [{ type: "text", text: output }, ...imageBlocks] } : null;
    const error = status === "failed" ? { message: output } : null;
    return { type: "mcpToolCall", server, tool, arguments: input, status, result, error };
  }
  return {
    type: "dynamicToolCall",
    ...(source === "dynamic" ? splitName(name) : { namespace: source, tool: name }),
    arguments: input,
    status,
    contentItems: output === null ? null : [{ type: "inputText", text: output }, ...images.map(toImageItem)],
    success: outcome ? status === "completed" : null,
  };
}

function toImageItem({ mediaType, base64 }: Image): object {
  return { type: "inputImage", imageUrl: `data:${mediaType};base64,${base64}` };
}

function parseExitCode({ outcome, errorCode, output = "" }: Call): number | null {
  if (outcome === "completed") return 0;
  const code = errorCode === "exit" && /^Exit code (\d+)/.exec(output)?.[1];
  return code ? Number(code) : null;
}

/** An edit's line number in the file is unknown, so the hunk starts at line 1. */
function toFileChange(name: string, fields: Record<string, unknown>, cwd: string): object | undefined {
  const { file_path, content, old_string, new_string } = fields;
  if (typeof file_path !== "string") return undefined;
  const path = expandPath(file_path, homedir(), cwd);
  if (name === "Write" && typeof content === "string") return { path, kind: { type: "add" }, diff: content };
  if (name !== "Edit" || typeof old_string !== "string" || typeof new_string !== "string") return undefined;
  const [removed, added] = [prefixLines("-", old_string), prefixLines("+", new_string)];
  const diff = `@@ -1,${removed.length} +1,${added.length} @@\n${removed.join("")}${added.join("")}`;
  return { path, kind: { type: "update", move_path: null }, diff, replaceAll: fields.replace_all === true };
}

function prefixLines(sign: string, text: string): string[] {
  return text.split("\n").map((line) => `${sign}${line}\n`);
}
