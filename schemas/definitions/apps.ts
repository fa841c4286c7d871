import Type from "typebox";

const { Optional } = Type;

export const AppEntry = Type.Object(
  {
    url: Type.String({
      pattern: "^(https://[^/]|http://(localhost|127\\.0\\.0\\.1|\\[::1\\])(:\\d+)?(/|$))",
      description: "The MCP endpoint. A token is sent over plain HTTP only to this machine.",
    }),
    scopes: Optional(
      Type.Array(Type.String({ pattern: "^\\S+$" }), { description: "Default: those that the server names." }),
    ),
    client_id: Optional(Type.String({ description: "A registered public client. Default: dynamic registration." })),
    callback_port: Optional(Type.Integer({ minimum: 1, maximum: 65_535, description: "Default: any free port." })),
    enabled_tools: Optional(Type.Array(Type.String())),
    disabled_tools: Optional(Type.Array(Type.String())),
  },
  { additionalProperties: false, description: "The table `[extensions.apps.servers.NAME]`." },
);

export const AppsSettings = Type.Object(
  {
    enabled: Optional(Type.Boolean()),
    servers: Optional(
      Type.Record(Type.String({ pattern: "^(?=.{1,27}$)[A-Za-z0-9]+([-_][A-Za-z0-9]+)*$" }), AppEntry, {
        additionalProperties: false,
      }),
    ),
  },
  { additionalProperties: false, description: "The table `[extensions.apps]`." },
);
