import { isMcpSettings, type McpSettings } from "../../schemas/generated/mcp.js";
import { parseWithSchema } from "../../schemas/validate.ts";

export type ResolvedMcpSettings = Required<McpSettings>;

export function parseSettings(rawSettings: unknown): ResolvedMcpSettings {
  const hint = "Valid keys: allow, max_tools, startup_timeout and tool_timeout.";
  const validated = parseWithSchema(isMcpSettings, rawSettings ?? {}, {
    code: "bad-settings",
    subject: "[extensions.mcp]",
    hint,
  });
  const { allow = [], max_tools = 30, startup_timeout = 30, tool_timeout = 120 } = validated;
  return { allow, max_tools, startup_timeout, tool_timeout };
}
