import Type from "typebox";

export const CodexMessage = Type.Object(
  {
    id: Type.Optional(Type.Unknown()),
    result: Type.Optional(Type.Unknown()),
    error: Type.Optional(Type.Object({ message: Type.String() })),
  },
  { description: "A line from `codex app-server`." },
);

export const CodexHooks = Type.Object(
  {
    data: Type.Array(
      Type.Object({
        hooks: Type.Array(
          Type.Object({
            key: Type.String(),
            sourcePath: Type.String(),
            command: Type.Optional(Type.Unsafe<string | null>({ type: ["string", "null"] })),
            currentHash: Type.String(),
            enabled: Type.Boolean(),
            trustStatus: Type.String(),
          }),
        ),
        warnings: Type.Array(Type.String()),
      }),
    ),
  },
  { description: "The result of Codex's `hooks/list`." },
);
