/** A program to start: the part of a command hook or a stdio MCP server that is analyzed, pinned and sandboxed. */
export interface ProcessCommand {
  command: string;
  /** If set, `command` is a program and no shell parses it. */
  args?: string[] | undefined;
  shell?: string | undefined;
  env: Record<string, string>;
}

/** What a hook runs. Each type also needs a `HandlerRunner` in `hooks/handlers/execute.ts`. */
export type Handler = CommandHandler | HttpHandler | UnsupportedHandler;

export interface CommandHandler extends ProcessCommand {
  type: "command";
}

export interface HttpHandler {
  type: "http";
  /** Normalized by `URL`. */
  url: string;
  headers: Record<string, string>;
}

/** A handler that only the defining agent can run. hookcell lists the hook and reports it as skipped. */
export interface UnsupportedHandler {
  type: "unsupported";
  /** The value of `type` in the config file. */
  declaredType: string;
  /** The handler as declared. No id or digest covers it. */
  fields?: Record<string, unknown> | undefined;
}

/** Returns the fields that identify and describe `handler`. Ids, digests and `trust.db` hold them, so they never change. */
export function getHandlerIdentity(handler: Handler): ProcessCommand {
  switch (handler.type) {
    case "command":
      return handler;
    case "http":
      return { command: handler.url, env: handler.headers };
    case "unsupported":
      return { command: `(${handler.declaredType} handler)`, env: {} };
  }
}
