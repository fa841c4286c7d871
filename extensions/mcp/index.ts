import type { McpServerStatus } from "../../schemas/generated/mcp.js";
import { escapeLine } from "../../system/escape.ts";
import { defineExtension, defineKey, type Item, permits, type ThreadInfo, TOOL_POLICY } from "../api/index.ts";
import { getToolPrefix } from "./names.ts";
import { SEARCH_TOOL_NAME, selectSearchableTools } from "./search.ts";
import type { McpServerSupervisor } from "./server-supervisor.ts";
import { McpServerPool } from "./servers.ts";
import { parseSettings } from "./settings.ts";
import { createServerTools, truncateText } from "./tools.ts";

export type { McpErrorCode } from "./failure.ts";
export type { McpServerStatus };

export interface McpApi {
  /** Returns the server statuses of an open thread, in merge order, without starting any server. */
  servers(threadId: string): Promise<McpServerStatus[]>;
}

/** The keys of the servers that the model knew of when the turn started. */
const EARLIER_KEYS = defineKey("turn", (): string[] | undefined => undefined);

/** Provides the tools of MCP servers to the model. The SDK is loaded when the first server starts. */
export const mcp = defineExtension<McpApi>({
  name: "mcp",
  // Connecting and listing tools may each take the maximum `startup_timeout`.
  deadlines: { worldState: 610_000 },
  setup(host) {
    const { threads } = host;
    const poolsByRootId = new Map<string, McpServerPool>();

    function getServerPool(thread: ThreadInfo): McpServerPool {
      return poolsByRootId.getOrInsertComputed(
        thread.rootId,
        () => new McpServerPool(threads.get(thread.rootId)?.thread ?? thread, host),
      );
    }

    async function listStatuses(threadId: string): Promise<McpServerStatus[]> {
      const openThread = threads.get(threadId);
      if (!openThread) return [];
      await getServerPool(openThread.thread).resolve();
      return getServerPool(openThread.thread).listStatuses();
    }

    return {
      api: { servers: listStatuses },
      turnStart({ thread }) {
        for (const supervisor of poolsByRootId.get(thread.id)?.supervisors ?? []) supervisor.resetStartLimit();
      },
      async worldState({ thread, settings, stores }) {
        const servers = getServerPool(thread);
        await servers.update(parseSettings(settings));
        const earlierKeys = stores.getOrInit(EARLIER_KEYS, () => listVisibleKeys(threads.history(thread.id)));
        return Object.fromEntries([
          ...earlierKeys.map((key) => [key, `The MCP ${key} was removed, and its instructions no longer apply.`]),
          ...servers.supervisors.map((supervisor) => [`server ${supervisor.name}`, describeServer(supervisor)]),
        ]);
      },
      tools({ thread, settings: rawSettings, stores }) {
        const settings = parseSettings(rawSettings);
        const policy = stores.get(TOOL_POLICY);
        const servers = getServerPool(thread);
        const tools = servers.supervisors.flatMap((supervisor) =>
          createServerTools(supervisor, settings, () => servers.resolve(), host.events),
        );
        const permitted = tools.filter(({ name }) => permits(policy, name));
        if (permitted.length <= settings.max_tools || !permits(policy, SEARCH_TOOL_NAME)) return tools;
        return selectSearchableTools(permitted, threads.history(thread.id), settings.max_tools);
      },
      async threadStop({ thread }) {
        const servers = poolsByRootId.get(thread.id);
        poolsByRootId.delete(thread.id);
        await servers?.close();
      },
      commands: {
        mcp: {
          description: "Show the MCP servers and their tools",
          run: async ({ thread }) =>
            (await listStatuses(thread.id)).map(formatStatus).join("\n") || "No MCP server is configured.",
        },
      },
    };
  },
});

function listVisibleKeys(history: readonly Item[]): string[] {
  return history
    .slice(history.findLastIndex(({ type }) => type === "compaction") + 1)
    .flatMap((item) => (item.type === "context" && item.source === "mcp" ? (item.key ?? []) : []));
}

function describeServer({ name, failure, tools, instructions }: McpServerSupervisor): string {
  if (failure) return `${failure.message} Its tools cannot be used for now (${failure.code}).`;
  const instructionsText = instructions ? ` The server says:\n${truncateText(instructions)}` : "";
  return `The MCP server "${name}" is ready, with ${tools.length} tools named ${getToolPrefix(name)}*.${instructionsText}`;
}

function formatStatus({ name, source, state, tools, error }: McpServerStatus): string {
  const lines = error ? [error.message] : tools;
  return [`${escapeLine(name)} (${source}): ${state}`, ...lines.map((line) => `  ${line}`)].join("\n");
}
