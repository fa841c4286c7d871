import type { Addon } from "../../engine/serve/index.ts";
import { isMcpServerStatus } from "../../schemas/generated/mcp.js";

const WIRE_STATES = { pending: "starting", ready: "ready", failed: "failed", skipped: "cancelled" } as const;

/** Converts MCP server status events to Codex's notification, extended with `errorCode` and `tools`. */
export function createMcpAddon(): Addon {
  return {
    methods: {},
    toNotification(event) {
      if (event.type !== "extension" || event.extension !== "mcp" || !isMcpServerStatus(event.data)) return undefined;
      const { name, state, tools, error } = event.data;
      const params = {
        threadId: event.threadId,
        name,
        status: WIRE_STATES[state],
        error: error?.message ?? null,
        failureReason: error?.code === "mcp-auth" ? "reauthenticationRequired" : null,
        errorCode: error?.code ?? null,
        tools,
      };
      return { method: "mcpServer/startupStatus/updated", params };
    },
  };
}
