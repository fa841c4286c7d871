import { APP_SERVER_PREFIX } from "../../schemas/app-servers.ts";
import type { McpServerStatus } from "../../schemas/generated/mcp.js";
import { escapeLine } from "../../system/escape.ts";
import type { Capabilities, ResolvedMcpServer, ThreadInfo } from "../api/index.ts";
import { getToolPrefix, indexToolsByName } from "./names.ts";
import { McpServerSupervisor } from "./server-supervisor.ts";
import type { ResolvedMcpSettings } from "./settings.ts";

/** The MCP servers of a main thread, shared with its subagents. */
export class McpServerPool {
  readonly #thread: ThreadInfo;
  readonly #host: Pick<Capabilities, "threads" | "events" | "env">;
  readonly #supervisors = new Map<string, McpServerSupervisor>();
  #resolved: readonly ResolvedMcpServer[] = [];
  #isClosed = false;

  constructor(thread: ThreadInfo, host: Pick<Capabilities, "threads" | "events" | "env">) {
    this.#thread = thread;
    this.#host = host;
  }

  /** The supervisors of the usable servers, in merge order. */
  get supervisors(): McpServerSupervisor[] {
    return this.#resolved.flatMap(({ name }) => this.#supervisors.get(name) ?? []);
  }

  /** Reloads the server list from the host and stops removed, changed or revoked servers. Starts no server. */
  async resolve(): Promise<void> {
    const previous = this.#resolved;
    const configured = await this.#host.threads.mcpServers(this.#thread.id);
    const resolved = skipInvalidNames(configured);
    if (this.#isClosed) return;
    this.#resolved = resolved;
    const obsolete = [...this.#supervisors.values()].filter(
      (supervisor) =>
        !resolved.some(({ name, server }) => name === supervisor.name && isSameServer(server, supervisor.server)),
    );
    for (const { name } of obsolete) this.#supervisors.delete(name);
    for (const entry of resolved) {
      const { name, server } = entry;
      if ("skipped" in server) {
        if (previous.some((candidate) => candidate.name === name && isSameServer(candidate.server, server))) continue;
        this.#emitStatus(name);
        // The host has already warned about the skipped entries in `configured`.
        if (!configured.includes(entry)) this.#host.events.warn(server.skipped, this.#thread.id);
      } else if (!this.#supervisors.has(name)) {
        const processContext = { cwd: this.#thread.cwd, env: this.#host.env };
        this.#supervisors.set(
          name,
          new McpServerSupervisor(name, server, processContext, () => this.#emitStatus(name)),
        );
      }
    }
    await Promise.all(obsolete.map((supervisor) => supervisor.close()));
  }

  async update(settings: ResolvedMcpSettings): Promise<void> {
    await this.resolve();
    await Promise.all(this.supervisors.map((supervisor) => supervisor.update(settings)));
  }

  listStatuses(): McpServerStatus[] {
    return this.#resolved.map((resolved) => this.#getStatus(resolved));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.supervisors.map((supervisor) => supervisor.close()));
  }

  #getStatus({ name, source, server }: ResolvedMcpServer): McpServerStatus {
    const baseStatus = { name, source, tools: [], error: null };
    if ("skipped" in server)
      return { ...baseStatus, state: "skipped", error: { code: "mcp-skipped", message: server.skipped } };
    const supervisor = this.#supervisors.get(name);
    if (supervisor?.failure) {
      return {
        ...baseStatus,
        state: "failed",
        error: { code: supervisor.failure.code, message: supervisor.failure.message },
      };
    }
    return supervisor?.isReady
      ? { ...baseStatus, state: "ready", tools: [...indexToolsByName(supervisor).keys()] }
      : { ...baseStatus, state: "pending" };
  }

  #emitStatus(name: string): void {
    const { events } = this.#host;
    const resolved = this.#resolved.find((candidate) => candidate.name === name);
    if (!resolved) return;
    events.emit("server", this.#getStatus(resolved), this.#thread.id);
    const failure = this.#supervisors.get(name)?.failure;
    if (failure) events.warn(failure.message, this.#thread.id);
    if (failure?.userDetail) events.notify(`${escapeLine(name)}: ${failure.userDetail}`, this.#thread.id);
  }
}

/** Marks a server as skipped if its tool prefix is unusable: hook matchers must distinguish all servers. */
function skipInvalidNames(resolved: readonly ResolvedMcpServer[]): ResolvedMcpServer[] {
  const usedPrefixes = new Set<string>();
  function reservePrefix({ name, source }: ResolvedMcpServer): string | undefined {
    const prefix = getToolPrefix(name);
    if (!prefix) return "its name must have 1 to 40 ASCII characters";
    if (prefix.startsWith(`mcp__${APP_SERVER_PREFIX}`) && source !== "apps")
      return `names that start with "${APP_SERVER_PREFIX}" are reserved`;
    if (usedPrefixes.has(prefix)) return "its tool prefix collides with another server's";
    usedPrefixes.add(prefix);
    return undefined;
  }
  return resolved.map((entry) => {
    const reason = "skipped" in entry.server ? undefined : reservePrefix(entry);
    if (!reason) return entry;
    const skipped = `The MCP server "${escapeLine(entry.name, 60)}" is skipped: ${reason}. Rename it.`;
    return { ...entry, server: { skipped } };
  });
}

/** Compares as JSON, which omits `start` and `getToken`: those functions are created on every call. */
function isSameServer(a: ResolvedMcpServer["server"], b: ResolvedMcpServer["server"]): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}
