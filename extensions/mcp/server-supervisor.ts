import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import type { HostedMcpServer, McpServer } from "../api/index.ts";
import type { CallOptions, Connection } from "./connection.ts";
import { McpFailure } from "./failure.ts";
import type { ResolvedMcpSettings } from "./settings.ts";
import type { ProcessContext } from "./transport.ts";

const MAX_STARTS_PER_TURN = 3;

/** Supervises one server of one thread across failures and restarts. */
export class McpServerSupervisor {
  readonly name: string;
  readonly server: McpServer | HostedMcpServer;
  tools: readonly Tool[] = [];
  instructions: string | undefined;
  failure: McpFailure | undefined;
  readonly #processContext: ProcessContext;
  readonly #onChange: () => void;
  #connection: Connection | undefined;
  #pendingOperation: Promise<void> | undefined;
  #remainingStarts = MAX_STARTS_PER_TURN;
  #isClosed = false;
  #closePromise: Promise<unknown> | undefined;

  constructor(
    name: string,
    server: McpServerSupervisor["server"],
    processContext: ProcessContext,
    onChange: () => void,
  ) {
    this.name = name;
    this.server = server;
    this.#processContext = processContext;
    this.#onChange = onChange;
  }

  get isReady(): boolean {
    return this.#connection !== undefined && !this.#pendingOperation && !this.failure;
  }

  resetStartLimit(): void {
    this.#remainingStarts = MAX_STARTS_PER_TURN;
  }

  /** Called before each step. Starts a stopped server if start attempts remain, and refreshes a stale tool list. */
  async update(settings: ResolvedMcpSettings): Promise<void> {
    if (this.#connection?.fatalError && !this.#pendingOperation) this.#recordFailure(this.#connection.fatalError);
    const hasTimedOut = this.failure?.code === "mcp-timeout";
    const updatePromise = this.#runSingleFlight(() =>
      this.#connection ? this.#refreshTools(settings) : this.#startServer(settings),
    );
    // A server that timed out is retried in the background, so that later turns do not wait.
    if (!hasTimedOut) await updatePromise;
  }

  /**
   * Sends the call, at most once, and only if `tool` still equals the definition that the model, hooks and user saw.
   */
  async callTool(
    tool: Tool,
    input: Record<string, unknown>,
    settings: ResolvedMcpSettings,
    options: CallOptions,
  ): Promise<CallToolResult> {
    await this.#runSingleFlight(() => this.#refreshTools(settings));
    const connection = this.#connection;
    if (!connection) throw this.failure ?? new McpFailure("mcp-unavailable", this.name, "is no longer in use.");
    if (connection.fatalError) throw connection.fatalError;
    if (!this.tools.some((current) => isDeepStrictEqual(current, tool))) {
      const description = `has changed or removed the tool "${tool.name}", so the call was not sent. Check your tools again.`;
      throw new McpFailure("mcp-tool-changed", this.name, description);
    }
    try {
      const result = await connection.callTool(tool, input, { ...options, timeout: this.getTimeoutMs(settings) });
      // Some servers send no notification when their tools change.
      if (result.isError) connection.hasStaleTools = true;
      return result;
    } catch (error) {
      if (!(error instanceof McpFailure)) throw error;
      if (error.code === "mcp-timeout" || error.code === "mcp-unavailable") {
        throw new McpFailure(error.code, this.name, `${error.description} The call may have had its effect.`);
      }
      connection.hasStaleTools = true;
      throw error;
    }
  }

  getTimeoutMs({ tool_timeout }: ResolvedMcpSettings): number {
    return ("timeoutMs" in this.server && this.server.timeoutMs) || tool_timeout * 1000;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#dropConnection();
    await this.#closePromise;
  }

  /**
   * Runs `operation` unless one is already pending. Concurrent callers, such as subagents, share the pending promise.
   */
  #runSingleFlight(operation: () => Promise<boolean>): Promise<void> {
    this.#pendingOperation ??= operation().then(
      (changed) => {
        this.#pendingOperation = undefined;
        if (changed && !this.#isClosed) this.#onChange();
      },
      (error) => {
        this.#pendingOperation = undefined;
        this.#remainingStarts = 0;
        this.#recordFailure(
          error instanceof McpFailure ? error : new McpFailure("mcp-unavailable", this.name, `failed: ${error}`),
        );
      },
    );
    return this.#pendingOperation;
  }

  async #startServer(settings: ResolvedMcpSettings): Promise<boolean> {
    if (this.#remainingStarts === 0) return false;
    this.#remainingStarts--;
    const { Connection } = await import("./connection.ts");
    if (this.#isClosed) return false;
    const connection = new Connection(this.name);
    this.#connection = connection;
    await connection.open(this.server, this.#processContext, settings.startup_timeout * 1000);
    await this.#refreshTools(settings);
    this.instructions = connection.instructions;
    this.failure = undefined;
    return true;
  }

  async #refreshTools({ startup_timeout }: ResolvedMcpSettings): Promise<boolean> {
    if (!this.#connection?.hasStaleTools || this.#connection.fatalError) return false;
    const { enabledTools, disabledTools } = this.server;
    const tools = (await this.#connection.listTools(startup_timeout * 1000)).filter(
      ({ name }) => (enabledTools?.includes(name) ?? true) && !disabledTools?.includes(name),
    );
    if (isDeepStrictEqual(tools, this.tools)) return false;
    this.tools = tools;
    return true;
  }

  #recordFailure(failure: McpFailure): void {
    const isRepeated = this.failure?.message === failure.message;
    this.failure = failure;
    this.#dropConnection();
    if (!isRepeated && !this.#isClosed) this.#onChange();
  }

  #dropConnection(): void {
    this.#closePromise = Promise.allSettled([this.#closePromise, this.#connection?.close()]);
    this.#connection = undefined;
    this.tools = [];
    this.instructions = undefined;
  }
}
