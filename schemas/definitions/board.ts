import Type from "typebox";

const { Optional } = Type;

export const BoardSettings = Type.Object(
  {
    enabled: Optional(Type.Boolean()),
    max_posts: Optional(Type.Integer({ minimum: 1, maximum: 10_000, description: "The most posts on one board." })),
  },
  { additionalProperties: false, description: "The table `[extensions.board]`." },
);
