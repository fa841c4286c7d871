import Type from "typebox";

const { Optional } = Type;

export const ImageGenerationSettings = Type.Object(
  {
    enabled: Optional(Type.Boolean()),
    model: Optional(
      Type.String({
        pattern: "^(openai|compatible)/.",
        description: "`openai/NAME` or `compatible/NAME`. Default: `openai/gpt-image-2`.",
      }),
    ),
    base_url: Optional(
      Type.String({ pattern: "^https?://[^/]", description: "The server of `model`, if it is not the session's." }),
    ),
    output_directory: Optional(
      Type.String({ minLength: 1, description: "Relative to the project. Default: `generated-images`." }),
    ),
    timeout: Optional(Type.Number({ exclusiveMinimum: 0, maximum: 500, description: "In seconds." })),
  },
  { additionalProperties: false, description: "The table `[extensions.image-generation]`." },
);
