import Type from "typebox";
import { Handler } from "./config.ts";

const { Optional } = Type;
const { command, args, env, grants, pin } = Handler.properties;
const VariableName = Type.String({ pattern: "^\\w+$", description: "The name of an environment variable." });
const createToolList = (description: string) => Optional(Type.Array(Type.String(), { description }));

export const ServerEntry = Type.Object(
  {
    type: Optional(Type.Enum(["stdio", "http", "streamable-http"])),
    command: Optional(command),
    args,
    env,
    cwd: Optional(Type.String({ pattern: "^[^\\x00]+$", description: "Where a user's or plugin's server starts." })),
    url: Optional(Type.String({ pattern: "^(https?://|\\$\\{)" })),
    headers: Optional(Type.Record(Type.String(), Type.String())),
    http_headers: Optional(Type.Record(Type.String(), Type.String(), { description: "Codex's name for `headers`." })),
    env_http_headers: Optional(
      Type.Record(Type.String(), VariableName, { description: "The variable that holds the value of each header." }),
    ),
    bearer_token_env_var: Optional(VariableName),
    enabled: Optional(Type.Boolean()),
    disabled: Optional(Type.Boolean()),
    enabled_tools: createToolList("Offer only these tools."),
    disabled_tools: createToolList("Never offer these tools."),
    includeTools: createToolList("Gemini CLI's name for `enabled_tools`."),
    excludeTools: createToolList("Gemini CLI's name for `disabled_tools`."),
    grants,
    pin,
  },
  { description: "An MCP server: a `command` to start, or a `url`." },
);
