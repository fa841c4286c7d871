import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { escapeLine } from "../../system/escape.ts";
import { type Events, permits, type Tool, type ToolResult } from "../api/index.ts";
import type { McpErrorCode } from "./failure.ts";
import { indexToolsByName } from "./names.ts";
import type { McpServerSupervisor } from "./server-supervisor.ts";
import type { ResolvedMcpSettings } from "./settings.ts";

/** The maximum length of a server's instructions, and of each tool's description. */
const MAX_CHARACTERS = 2000;
/** A call that reports progress may last this multiple of its timeout. */
const MAX_TIMEOUT_FACTOR = 10;
const MAX_TIMER_MS = 2 ** 31 - 1;

/**
 * Wraps the tools of `supervisor` as host tools. `revalidateServer` runs before each call, and closes `supervisor` if
 * the server was revoked during the step.
 */
export function createServerTools(
  supervisor: McpServerSupervisor,
  settings: ResolvedMcpSettings,
  revalidateServer: () => Promise<void>,
  events: Events,
): Tool[] {
  return [...indexToolsByName(supervisor)].map(([name, tool]) => ({
    name,
    description: truncateText(tool.description ?? tool.title ?? tool.name),
    inputSchema: { properties: {}, ...tool.inputSchema },
    readOnly: tool.annotations?.readOnlyHint === true,
    exactNumbers: true,
    // Exceeds the supervisor's timeouts, whose errors are more specific.
    timeoutMs: Math.min(
      MAX_TIMEOUT_FACTOR * supervisor.getTimeoutMs(settings) + 3 * settings.startup_timeout * 1000,
      MAX_TIMER_MS,
    ),
    // Every call sends data out of the sandbox, and a server's annotations are untrusted, so only `allow` skips
    // approval.
    approval: () =>
      permits({ allow: settings.allow }, name)
        ? undefined
        : `This tool calls the MCP server "${supervisor.name}", and is not listed in "allow" in [extensions.mcp].`,
    async run({ input, signal, thread }) {
      await revalidateServer();
      let hasStatus = false;
      function onProgress(text: string): void {
        hasStatus = true;
        events.status(escapeLine(`${name}: ${text}`, 200), thread.id);
      }
      try {
        return toToolResult(await supervisor.callTool(tool, input, settings, { signal, onProgress }));
      } finally {
        if (hasStatus) events.status(null, thread.id);
      }
    },
  }));
}

export function truncateText(text: string): string {
  return text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS).replace(/\p{Surrogate}$/u, "")}…` : text;
}

function toToolResult(result: CallToolResult): ToolResult {
  const { content, structuredContent, isError } = result;
  const parts = content.flatMap(formatContentBlock);
  if (structuredContent != null && !content.some((block) => isSerializedCopy(block, structuredContent)))
    parts.push(JSON.stringify(structuredContent));
  const errorCode: McpErrorCode | undefined = isError ? "mcp-tool-error" : undefined;
  return { text: parts.join("\n"), images: content.flatMap(listImages), errorCode, response: result };
}

/** MCP advises servers to repeat `structuredContent` as JSON text, but many send only a summary. */
function isSerializedCopy(block: ContentBlock, structuredContent: unknown): boolean {
  try {
    return block.type === "text" && isDeepStrictEqual(JSON.parse(block.text), structuredContent);
  } catch {
    return false;
  }
}

/** Returns the base64 data of an image block, or of an embedded resource that is an image. */
function listImages(block: ContentBlock): string[] {
  if (block.type === "image") return [block.data];
  if (block.type !== "resource" || !("blob" in block.resource)) return [];
  return block.resource.mimeType?.startsWith("image/") ? [block.resource.blob] : [];
}

function formatContentBlock(block: ContentBlock): string | [] {
  switch (block.type) {
    case "text":
      return block.text;
    case "resource_link":
      return `[resource ${block.uri}: ${block.description ?? block.name}]`;
    case "image":
      return [];
    case "resource":
      if (listImages(block).length > 0) return `[resource ${block.resource.uri}]`;
      return `[resource ${block.resource.uri}]\n${"text" in block.resource ? block.resource.text : "[binary, left out]"}`;
    default:
      return `[${block.mimeType}, left out: only text and images reach you]`;
  }
}
