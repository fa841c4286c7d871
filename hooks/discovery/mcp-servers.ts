import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { validateGrant } from "../../policies/grants.ts";
import { DEFAULT_DIALECT } from "../../schemas/dialects.ts";
import { isServerEntry } from "../../schemas/generated/server.js";
import { removeNullFields } from "../../schemas/nulls.ts";
import { formatValidationErrors } from "../../schemas/validate.ts";
import type { ConfigFile } from "../../system/config-file.ts";
import { isRecord, type Problem } from "../../system/errors.ts";
import { computeHookId, type Declaration, type Origin, type ServerDefinition } from "./declaration.ts";

export const SERVER_KEYS = ["mcpServers", "mcp_servers"];

const COMMENT_KEY = /^([$_]|(name|title|description|note)$)/;

/**
 * Parses the MCP servers that a file declares, which are approved, reviewed and sandboxed like hooks. If
 * `allowTopLevel` is set, the servers may also be the file's top-level keys.
 */
export function parseServers(
  { file, data, locate }: ConfigFile,
  origin: Omit<Origin, "file">,
  allowTopLevel = false,
): { servers: Declaration<ServerDefinition>[]; problems: Problem[] } {
  const key = SERVER_KEYS.find((name) => isRecord(data[name]));
  const table = key ? data[key] : allowTopLevel && data;
  const problems: Problem[] = [];
  const servers = Object.entries(isRecord(table) ? table : {}).flatMap(
    ([name, rawEntry]): Declaration<ServerDefinition>[] => {
      const keyPath = key ? [key, name] : [name];
      const rejectEntry = (reason: string): [] => {
        problems.push({
          code: "server-invalid",
          file,
          ...locate(keyPath),
          message: `The MCP server "${name}" is not used: ${reason}`,
          severity: "warning",
        });
        return [];
      };
      const entry = removeNullFields(rawEntry);
      if (name.startsWith("$")) return [];
      if (!isServerEntry(entry)) return rejectEntry(`${formatValidationErrors(isServerEntry, entry)}.`);
      const { command, url, cwd, args = [], env = {}, grants = [], pin = [], ...settings } = entry;
      const {
        type: _,
        headers,
        http_headers,
        env_http_headers,
        bearer_token_env_var,
        enabled,
        disabled,
        enabled_tools,
        disabled_tools = [],
        includeTools,
        excludeTools = [],
        ...unknownFields
      } = settings;
      const validationError =
        Boolean(command) === Boolean(url)
          ? 'expected exactly one of "command" or "url".'
          : grants.map(validateGrant).find(Boolean);
      if (validationError) return rejectEntry(validationError);
      if (enabled === false || disabled) return [];
      if (cwd && cwd !== "." && origin.source === "project") {
        return rejectEntry(`a project's server starts in the project, where its code is pinned. Remove "cwd".`);
      }
      const { rootVariable } = AGENT_DEFINITIONS[DEFAULT_DIALECT].plugins;
      // Store `cwd` as `PWD`, so that the review and the approval cover the working directory.
      const workingDirectory = origin.plugin && cwd && !/^[/$]/.test(cwd) ? `\${${rootVariable}}/${cwd}` : cwd;
      const variables = { ...env, ...(workingDirectory && origin.source !== "project" && { PWD: workingDirectory }) };
      const allHeaders = {
        ...http_headers,
        ...Object.fromEntries(Object.entries(env_http_headers ?? {}).map(([header, name]) => [header, `\${${name}}`])),
        ...(bearer_token_env_var && { Authorization: `Bearer \${${bearer_token_env_var}}` }),
        ...headers,
      };

      const sortByName = (values: Record<string, string>) => Object.fromEntries(Object.entries(values).sort());
      const definition: ServerDefinition = {
        kind: "server",
        name,
        transport: url
          ? { type: "http", url, args, headers: sortByName(allHeaders) }
          : { type: "stdio", command: command ?? "", args, env: sortByName(variables) },
        dialect: DEFAULT_DIALECT,
        grants: [...grants].sort(),
        pin: [...pin].sort(),
      };
      const id = computeHookId(`mcp ${origin.scope}`, definition);
      const toolFilter = {
        enabledTools: enabled_tools?.filter((tool) => includeTools?.includes(tool) ?? true) ?? includeTools,
        disabledTools: [...disabled_tools, ...excludeTools],
      };
      const ignoredKeys = Object.keys(unknownFields).filter((field) => !COMMENT_KEY.test(field));
      return [{ ...origin, file, id, definition, keyPath, toolFilter, ignoredKeys }];
    },
  );
  return { servers, problems };
}
