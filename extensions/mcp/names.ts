import { hash } from "node:crypto";

/** The longest tool name that every provider accepts. Names consist of letters, digits, `_` and `-`. */
const MAX_TOOL_NAME_LENGTH = 64;
const MAX_SERVER_NAME_LENGTH = 40;

/**
 * Returns `mcp__SERVER__`, or `undefined` if `server` normalizes to an empty or overlong name. SERVER neither contains
 * `__` nor ends in `_`, so one server's prefix never starts another's.
 */
export function getToolPrefix(server: string): string | undefined {
  const name = sanitizeName(server).replace(/_+/g, "_").replace(/^_|_$/g, "");
  return name && name.length <= MAX_SERVER_NAME_LENGTH ? `mcp__${name}__` : undefined;
}

/**
 * Indexes `server.tools` by the name that the model and hooks see. An overlong or duplicate name gets a hash suffix.
 */
export function indexToolsByName<T extends { name: string }>(server: {
  name: string;
  tools: readonly T[];
}): Map<string, T> {
  const prefix = getToolPrefix(server.name);
  const originalNames = new Set(server.tools.map(({ name }) => prefix + name));
  const toolsByName = new Map<string, T>();
  for (const tool of server.tools) {
    const name = prefix + sanitizeName(tool.name);
    const isAvailable = name === prefix + tool.name || !(originalNames.has(name) || toolsByName.has(name));
    toolsByName.set(
      isAvailable && name.length <= MAX_TOOL_NAME_LENGTH
        ? name
        : `${name.slice(0, MAX_TOOL_NAME_LENGTH - 9)}_${hashName(tool.name)}`,
      tool,
    );
  }
  return toolsByName;
}

function sanitizeName(name: string): string {
  return name.replace(/[^\w-]/g, "_");
}

function hashName(name: string): string {
  return hash("sha256", name, "hex").slice(0, 8);
}
