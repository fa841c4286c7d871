import {
  type CallToolResult,
  type Client,
  ProtocolError,
  StreamableHTTPClientTransport,
  type Tool,
  type Transport,
} from "@modelcontextprotocol/client";
import pTimeout from "p-timeout";
import { createSecretRedactor, type Redactor } from "../../system/redact.ts";
import type { HostedMcpServer, McpProcess, McpServer } from "../api/index.ts";
import { diagnoseError, isTimeout } from "./diagnose.ts";
import { type McpErrorCode, McpFailure } from "./failure.ts";
import { performHandshake } from "./handshake.ts";
import { listAllTools } from "./list-tools.ts";
import { createTransport, type ProcessContext, type TransportObserver, waitForGracePeriod } from "./transport.ts";

const STDERR_TAIL_CHARACTERS = 1000;

export interface CallOptions {
  signal: AbortSignal;
  /** Receives a progress notification's message or, if it has none, its counts. */
  onProgress(text: string): void;
}

/** One MCP session with one server. Methods reject only with an `McpFailure`. Importing this module loads the SDK. */
export class Connection {
  /** Whether the server's tools may have changed since the last `listTools`. */
  hasStaleTools = true;
  /** The error that made this connection unusable, if any. */
  fatalError: McpFailure | undefined;
  readonly #name: string;
  /** Keyed by bearer token. */
  readonly #tokenRedactors = new Map<string, Redactor>();
  #connectedClient: Client | undefined;
  #transport: Transport | undefined;
  #process: McpProcess | undefined;
  #stderrTail = "";
  #isSubscribed = false;
  #isProbing = false;
  #closePromise: Promise<void> | undefined;

  /** Redacts the secrets that the server was given. */
  readonly #mask: Redactor = (text) =>
    this.#tokenRedactors.values().reduce((result, redact) => redact(result), this.#process?.mask(text) ?? text);

  constructor(name: string) {
    this.#name = name;
  }

  get instructions(): string | undefined {
    return this.#redact(this.#client.getInstructions());
  }

  get #client(): Client {
    if (this.#connectedClient) return this.#connectedClient;
    throw this.#createFailure("mcp-unavailable", "has not started.");
  }

  open(server: McpServer | HostedMcpServer, processContext: ProcessContext, timeout: number): Promise<void> {
    const observer: TransportObserver = {
      onStart: (serverProcess) => (this.#process = serverProcess),
      onStderr: (text) => (this.#stderrTail = (this.#stderrTail + text).slice(-STDERR_TAIL_CHARACTERS)),
      onToken: (token) => this.#tokenRedactors.getOrInsertComputed(token, () => createSecretRedactor({ token })),
    };
    const openTransport = async (): Promise<Transport> => {
      await this.#transport?.close();
      this.#assertNoInjectedConfig();
      if (this.#closePromise) throw this.#createFailure("mcp-unavailable", "has stopped.");
      this.#transport = createTransport(server, processContext, observer);
      return this.#transport;
    };
    return this.#runWithTimeout(timeout, async () => {
      const client = await performHandshake(openTransport, timeout);
      this.#connectedClient = client;
      client.onclose = () => {
        this.fatalError ??= this.#createFailure("mcp-unavailable", "has stopped.");
      };
      client.setNotificationHandler("notifications/tools/list_changed", () => {
        this.hasStaleTools = true;
      });
      if ("url" in server) client.onerror = () => void this.#probeServer(timeout);
    }).finally(() => this.#assertNoInjectedConfig());
  }

  /** Omits tools whose `taskSupport` is `required`, because this client does not support tasks. */
  listTools(timeout: number): Promise<Tool[]> {
    this.hasStaleTools = false;
    return this.#runWithTimeout(timeout, async () => {
      if (!this.#client.getServerCapabilities()?.tools) return [];
      await this.#subscribeToToolChanges(timeout);
      const tools = await listAllTools(this.#client, this.#name, timeout);
      const supportedTools = tools.filter(({ execution }) => execution?.taskSupport !== "required");
      // A local server's granted values can be ordinary words, which tool names and schemas must keep.
      return this.#process ? supportedTools : this.#redact(supportedTools);
    });
  }

  /** Each progress notification restarts `options.timeout`. */
  async callTool(
    tool: Tool,
    input: Record<string, unknown>,
    options: CallOptions & { timeout: number },
  ): Promise<CallToolResult> {
    // The SDK needs `toolDefinition` to copy arguments into HTTP headers. Omit `outputSchema`: on a mismatch the SDK
    // would discard the result of a call that has already taken effect.
    const { outputSchema: _, ...toolDefinition } = tool;
    const { timeout, signal, onProgress } = options;
    this.#process?.watch();
    try {
      const result = await this.#client.callTool(
        { name: tool.name, arguments: input },
        {
          timeout,
          signal,
          toolDefinition,
          resetTimeoutOnProgress: true,
          onprogress: ({ progress, total, message }) =>
            onProgress(this.#mask(message ?? [progress, total ?? []].flat().join("/"))),
        },
      );
      return this.#redact(result);
    } catch (error) {
      const failure = this.#classifyError(error, timeout);
      if (failure.code === "mcp-auth" || failure.code === "mcp-unavailable") this.fatalError ??= failure;
      throw failure;
    } finally {
      this.#assertNoInjectedConfig();
    }
  }

  close(): Promise<void> {
    this.#closePromise ??= this.#closeTransport();
    return this.#closePromise;
  }

  async #closeTransport(): Promise<void> {
    const transport = this.#transport;
    if (transport instanceof StreamableHTTPClientTransport && !this.fatalError) {
      await Promise.race([transport.terminateSession().catch(() => {}), waitForGracePeriod()]);
    }
    await transport?.close();
  }

  /** Since MCP 2026-07-28, a server sends tool change notifications only during a subscription. */
  async #subscribeToToolChanges(timeout: number): Promise<void> {
    const client = this.#client;
    if (
      this.#isSubscribed ||
      client.getProtocolEra() !== "modern" ||
      !client.getServerCapabilities()?.tools?.listChanged
    )
      return;
    this.#isSubscribed = true;
    // A server that rejects the subscription is treated as one that sends no notifications.
    const subscription = await client.listen({ toolsListChanged: true }, { timeout: timeout / 2 }).catch(() => {});
    void subscription?.closed.then(() => {
      this.#isSubscribed = false;
      this.hasStaleTools = true;
    });
  }

  /** Throws if the server process created agent config in the project. The same rule applies to hooks. */
  #assertNoInjectedConfig(): void {
    const restoreHint = this.#process?.planted().join(" ");
    if (!restoreHint) return;
    this.fatalError = new McpFailure("planted-config", this.#name, "created agent config in the project.", restoreHint);
    throw this.fatalError;
  }

  #createFailure(code: McpErrorCode, description: string): McpFailure {
    const message = [description, this.#process?.getExceededLimit()].filter(Boolean).join(" ");
    return new McpFailure(code, this.#name, this.#mask(message), this.#mask(this.#stderrTail.trim()));
  }

  /**
   * Limits `operation` to `milliseconds`. The SDK's timeout covers one request, not a notification or a paginated list.
   */
  #runWithTimeout<T>(milliseconds: number, operation: () => Promise<T>): Promise<T> {
    return pTimeout(operation(), { milliseconds }).catch((error) => {
      throw this.#classifyError(error, milliseconds);
    });
  }

  /**
   * Checks that the server is still reachable, because the SDK leaves a request pending when its response stream
   * breaks.
   */
  async #probeServer(timeout: number): Promise<void> {
    if (this.#isProbing || this.#closePromise) return;
    this.#isProbing = true;
    try {
      await (this.#client.getProtocolEra() === "modern"
        ? this.#client.discover({ timeout })
        : this.#client.ping({ timeout }));
    } catch (error) {
      if (error instanceof ProtocolError || isTimeout(error)) return;
      this.fatalError ??= this.#classifyError(error, timeout);
      await this.close();
    } finally {
      this.#isProbing = false;
    }
  }

  #classifyError(error: unknown, timeout: number): McpFailure {
    if (error instanceof McpFailure) return error;
    // `fatalError` is the root cause, so prefer it to the `error` of the interrupted request.
    return (
      this.fatalError ??
      this.#createFailure(
        ...diagnoseError(error, timeout, { mask: this.#mask, usesToken: this.#tokenRedactors.size > 0 }),
      )
    );
  }

  #redact<T>(message: T): T {
    if (message === undefined || (!this.#process && this.#tokenRedactors.size === 0)) return message;
    return JSON.parse(
      JSON.stringify(message, (key, value) =>
        typeof value === "string" && key !== "type" ? this.#mask(value) : value,
      ),
    );
  }
}
