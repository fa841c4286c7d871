import Type from "typebox";

const { Optional } = Type;

export const AttributionSettings = Type.Object(
  {
    enabled: Optional(Type.Boolean()),
    commit: Optional(
      Type.String({
        pattern: "^([A-Za-z0-9-]+: [^\\r\\n]+)?$",
        description: "A git trailer, as `KEY: VALUE`. Empty for none.",
      }),
    ),
    pull_request: Optional(
      Type.String({ pattern: "^[^\\r\\n]*$", description: "The last line of a pull request. Empty for none." }),
    ),
  },
  { additionalProperties: false, description: "The table `[extensions.attribution]`." },
);
