import { randomBytes } from "node:crypto";
import { basename, join } from "node:path";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { encodeFailureResponse } from "../../agents/response.ts";
import { DIALECTS } from "../../schemas/dialects.ts";
import { EVENTS } from "../../schemas/events.ts";
import { renderFile } from "../../templates/render.ts";
import { AGENT_HANDLER_TYPES } from "../gateway/coverage/claude-mod.ts";
import { DELEGATE_RESPONSE, RELAY_PREFIX } from "../gateway/coverage/route.ts";
import { buildLauncherArgv, formatMissingReason, type GatewayEntry, STREAMING_EVENTS } from "../gateway/entries.ts";
import type { InstallState } from "./state.ts";

interface ExecParts {
  /** The plugin's own classic hooks. */
  hooks: object;
  /** The names of the plugin skills that the mod removes. */
  replacedSkills: string[];
}

export function createModName(): string {
  return `hookcell-${randomBytes(8).toString("hex")}`;
}

/**
 * Returns the text of each file of the mod in `directory`, by path. Without `execParts`, the mod
 * intercepts events, and the gateway's entries are in the user's settings.
 */
export function buildModFiles(
  directory: string,
  entry: GatewayEntry,
  { directories }: InstallState,
  execParts?: ExecParts,
): Map<string, string> {
  const { agent } = entry;
  const { events } = DIALECTS[agent];
  const name = basename(directory);
  const config = {
    name,
    argv: buildLauncherArgv(entry),
    interceptsEvents: execParts === undefined,
    replacedSkills: execParts?.replacedSkills ?? [],
    agentHandlerTypes: AGENT_HANDLER_TYPES,
    delegateResponse: DELEGATE_RESPONSE,
    relayPrefix: RELAY_PREFIX,
    events,
    gateEvents: events.filter((event) => EVENTS[event].gate),
    envFileEvents: events.filter((event) => EVENTS[event].envFile),
    envFileDirectory: join(directories[agent], "session-env"),
    streamingEvents: STREAMING_EVENTS,
    rewakeEvents: AGENT_DEFINITIONS[agent].capabilities.rewakeEvents,
    failureOutputs: Object.fromEntries(
      events.map((event) => [event, encodeFailureResponse(agent, event, formatMissingReason(entry))]),
    ),
  };
  const formatJson = (value: object): string => JSON.stringify(value, null, 2);
  const files = {
    ".claude-plugin/plugin.json": formatJson({ name, description: "Runs command hooks in hookcell's sandbox." }),
    "hooks/config.js": `export const config = ${formatJson(config)};\n`,
    "hooks/convert.js": renderFile("claude-mod/convert.js"),
    "hooks/gateway.js": renderFile("claude-mod/gateway.js"),
    "hooks/relay.js": renderFile("claude-mod/relay.js"),
    "hooks/hooks.json": formatJson({ modules: ["./gateway.js"], hooks: execParts?.hooks }),
  };
  return new Map(Object.entries(files).map(([path, text]) => [join(directory, path), text]));
}
