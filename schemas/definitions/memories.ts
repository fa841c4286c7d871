import Type from "typebox";

const { Optional } = Type;

export const MemoriesSettings = Type.Object(
  {
    enabled: Optional(Type.Boolean()),
    model: Optional(
      Type.String({
        pattern: "^(openai|anthropic|compatible)/.",
        description: "`PROVIDER/NAME` of the model that learns. Default: the session's.",
      }),
    ),
    max_threads: Optional(
      Type.Integer({ minimum: 0, maximum: 16, description: "Threads to learn from each time a thread opens." }),
    ),
    max_age_days: Optional(Type.Number({ exclusiveMinimum: 0, description: "Older threads are not learned from." })),
    max_input_tokens: Optional(
      Type.Integer({ minimum: 500, description: "Tokens of one thread that the model reads." }),
    ),
  },
  { additionalProperties: false, description: "The table `[extensions.memories]`." },
);

export const MemoriesAnswer = Type.Object({
  notes: Type.Array(
    Type.Object({
      text: Type.String(),
      scope: Type.Enum(["project", "user"]),
      quote: Optional(Type.Union([Type.String(), Type.Null()])),
      replaces: Optional(Type.Union([Type.Integer(), Type.Null()])),
    }),
  ),
});
