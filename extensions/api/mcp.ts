import type { Readable, Writable } from "node:stream";

export type McpServer = McpToolFilter &
  (
    | {
        readonly command: string;
        readonly args?: readonly string[] | undefined;
        readonly env?: Readonly<Record<string, string>> | undefined;
        readonly cwd?: string | undefined;
        readonly timeoutMs?: number | undefined;
      }
    | {
        readonly url: string;
        readonly headers?: Readonly<Record<string, string>> | undefined;
        /**
         * Returns the bearer token, before each request. After a 401 it is called once more, with that `rejectedToken`.
         * Tokens are redacted from the server's messages. Throw a `HookcellError` with `mcp-auth` if a login is needed.
         */
        readonly getToken?: ((rejectedToken?: string) => Promise<string>) | undefined;
        readonly timeoutMs?: number | undefined;
      }
  );

/** Lists tools by the server's own names. An excluded tool is hidden from the model, and cannot be called. */
interface McpToolFilter {
  /** Default: all tools. */
  readonly enabledTools?: readonly string[] | undefined;
  readonly disabledTools?: readonly string[] | undefined;
}

/** Servers keyed by name. `null` removes a server that an earlier extension contributed. */
export type McpContribution = Readonly<Record<string, McpServer | null>>;

/** A server that remains after all contributions are merged over the declared servers. */
export interface ResolvedMcpServer {
  readonly name: string;
  /** `user`, `project`, `plugin`, or the name of the last extension that contributed this server. */
  readonly source: string;
  /** `skipped` holds the reason that a declared server cannot be used, and the fix. */
  readonly server: McpServer | HostedMcpServer | { readonly skipped: string };
}

/** A local server from a config file. The host starts the process, which is approved and sandboxed like a hook. */
export interface HostedMcpServer extends McpToolFilter {
  readonly id: string;
  start(): Promise<McpProcess>;
}

export interface McpProcess {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  readonly exited: Promise<number>;
  /** Returns the message for a resource limit or a mask that the process got past, once `exited` has resolved. */
  getExceededLimit(): string | undefined;
  /** Terminates the process and all its descendants. */
  stop(): Promise<void>;
  /** Returns `text` with the values of the granted environment variables redacted. */
  mask(text: string): string;
  /** Records the baseline for `planted`. Call `watch` before each tool call. */
  watch(): void;
  /** Describes the config that appeared since the last `watch` or since startup, where the sandbox cannot refuse it. */
  planted(): string[];
}
