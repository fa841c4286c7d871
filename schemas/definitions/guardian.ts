import Type from "typebox";

const { Optional } = Type;

export const GuardianSettings = Type.Object(
  {
    enabled: Optional(Type.Boolean()),
    model: Optional(Type.String({ description: "`PROVIDER/NAME`. Default: the session's." })),
    timeout: Optional(Type.Number({ exclusiveMinimum: 0, maximum: 600, description: "In seconds." })),
    policy: Optional(Type.String({ description: "The user's own rules, added to the reviewer's instructions." })),
  },
  { additionalProperties: false, description: "The table `[extensions.guardian]`." },
);

export const GuardianAnswer = Type.Object({
  reason: Type.String({ pattern: "\\S" }),
  risk: Type.Enum(["low", "medium", "high"]),
  decision: Type.Enum(["approve", "deny", "unsure"]),
});
