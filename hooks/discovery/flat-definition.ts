import type { AnyDefinition, Definition, ServerDefinition } from "./declaration.ts";
import { getHandlerIdentity, type ProcessCommand } from "./handler-types.ts";

/**
 * The external format of a definition: ids and digests hash it, `trust.db` stores it, and listings and diffs show it.
 * An MCP server has its name in `matcher`. An http server has its URL in `command` and its headers in `env`.
 */
export interface FlatDefinition extends Omit<Definition, "kind" | "handler">, ProcessCommand {
  server?: ServerDefinition["transport"]["type"] | undefined;
  /** Set for an http hook, which also has its URL in `command` and its headers in `env`. */
  isHttp?: true | undefined;
}

/** The values that the format requires of an MCP server, for which they have no meaning. */
const SERVER_CONSTANTS = { event: "SessionStart", async: true, sequential: false } as const;

/**
 * The key names and their order are a stored format: approvals and `[[allow]]` entries hold digests of their JSON.
 * Append a new key, and leave it `undefined` at its default value.
 */
export function flattenDefinition(definition: AnyDefinition): FlatDefinition {
  const fields: FlatDefinition =
    definition.kind === "hook"
      ? { ...definition, ...getHandlerIdentity(definition.handler) }
      : flattenServer(definition);
  return {
    server: fields.server,
    event: fields.event,
    dialect: fields.dialect,
    matcher: fields.matcher,
    if: fields.if,
    command: fields.command,
    args: fields.args,
    shell: fields.shell,
    async: fields.async,
    sequential: fields.sequential,
    timeoutMs: fields.timeoutMs,
    onFailure: fields.onFailure,
    statusMessage: fields.statusMessage,
    env: fields.env,
    contextLimit: fields.contextLimit,
    grants: fields.grants,
    pin: fields.pin,
    isHttp: (definition.kind === "hook" && definition.handler.type === "http") || undefined,
    isAlternateFormat: fields.isAlternateFormat,
  } satisfies Record<keyof FlatDefinition, unknown>;
}

/** The inverse of `flattenDefinition` for a definition that can be approved. */
export function restoreDefinition(flat: FlatDefinition): AnyDefinition {
  if (!flat.server) return restoreHookDefinition(flat);
  const { server, matcher, dialect, command, args, env, grants, pin } = flat;
  const transport =
    server === "http" ? { type: server, url: command, args, headers: env } : { type: server, command, args, env };
  return { kind: "server", name: matcher ?? "", transport, dialect, grants, pin };
}

export function restoreHookDefinition(flat: FlatDefinition): Definition {
  const { server, isHttp, command, args, shell, env, ...settings } = flat;
  if (isHttp) return { kind: "hook", ...settings, handler: { type: "http", url: command, headers: env } };
  return { kind: "hook", ...settings, handler: { type: "command", command, args, shell, env } };
}

function flattenServer({ name, transport, dialect, grants, pin }: ServerDefinition): FlatDefinition {
  const target =
    transport.type === "http" ? { command: transport.url, args: transport.args, env: transport.headers } : transport;
  return { ...SERVER_CONSTANTS, ...target, server: transport.type, matcher: name, dialect, grants, pin };
}
