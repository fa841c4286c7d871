import Type from "typebox";

const { Optional } = Type;

export const McpSettings = Type.Object(
  {
    allow: Optional(
      Type.Array(Type.String({ pattern: "^mcp__[\\w-]*\\*?$" }), {
        description: "Tools that need no approval: `mcp__SERVER__TOOL`, or the start of one and `*`.",
      }),
    ),
    max_tools: Optional(Type.Integer({ minimum: 1, description: "With more tools than this, the model searches." })),
    startup_timeout: Optional(Type.Number({ exclusiveMinimum: 0, maximum: 300, description: "In seconds." })),
    tool_timeout: Optional(Type.Number({ exclusiveMinimum: 0, maximum: 86_400, description: "In seconds." })),
  },
  { additionalProperties: false, description: "The table `[extensions.mcp]`." },
);

export const McpServerStatus = Type.Object(
  {
    name: Type.String(),
    source: Type.String({ description: "`user`, `project`, `plugin`, or the extension that gave it." }),
    state: Type.Enum(["pending", "ready", "failed", "skipped"]),
    tools: Type.Array(Type.String(), { description: "As the model and hooks know them." }),
    error: Type.Union([Type.Object({ code: Type.String(), message: Type.String() }), Type.Null()]),
  },
  { description: "The data of the `mcp` extension's `server` event." },
);
