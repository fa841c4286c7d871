import type { ResolvedMcpServer } from "../../../extensions/api/index.ts";
import { KEY_VARIABLES } from "../model/resolve.ts";
import type { ThreadState } from "../state/thread-state.ts";
import { collectResults } from "./dispatch.ts";

/** Merges the MCP servers from config files, then from each contributor. A skipped server replaces no other. */
export async function overlayServers(thread: ThreadState): Promise<ResolvedMcpServer[]> {
  // A server whose tools are all excluded must not start, nor give the model its instructions.
  if (thread.record.toolPolicy.deny?.includes("mcp__*")) return [];
  const servers = new Map<string, ResolvedMcpServer>();
  function setServer(name: string, source: string, server: ResolvedMcpServer["server"] | null): void {
    const previous = servers.get(name);
    if (previous && !("skipped" in previous.server)) {
      thread.warnOnce(
        `"${source}" ${server ? "replaces" : "removes"} the MCP server "${name}" of "${previous.source}".`,
      );
    }
    if (server) servers.set(name, { name, source, server });
    else servers.delete(name);
  }

  for (const declared of thread.dependencies.hooks.servers()) {
    if ("problem" in declared) {
      thread.warnOnce(declared.problem);
      continue;
    }
    const { name, id, source, skipped, toolFilter } = declared;
    if (skipped !== undefined) {
      thread.warnOnce(skipped);
      if (!servers.has(name)) setServer(name, source, { skipped });
    } else if (declared.transport === "stdio")
      setServer(name, source, { ...toolFilter, id, start: () => declared.start(KEY_VARIABLES) });
    else setServer(name, source, { ...toolFilter, url: declared.url, headers: declared.headers });
  }
  for (const { extension, answer } of await collectResults(thread, "mcpServers", thread.call)) {
    for (const [name, server] of Object.entries(answer)) setServer(name, extension, server);
  }
  return [...servers.values()];
}
