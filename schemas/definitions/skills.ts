import Type from "typebox";

const { Optional } = Type;

export const SkillsSettings = Type.Object(
  {
    summary_tokens: Optional(Type.Integer({ minimum: 100, description: "The limit of all summaries together." })),
    trusted: Optional(
      Type.Array(Type.String({ pattern: "^(/|~/)" }), {
        description: "Directories whose skills need no approval, however they change.",
      }),
    ),
    disabled: Optional(Type.Array(Type.String(), { description: "Skills to leave out, by name." })),
  },
  { additionalProperties: false, description: "The table `[extensions.skills]`." },
);

export const SkillFrontMatter = Type.Object({
  name: Optional(Type.String({ description: "Default: the name of its directory." })),
  description: Type.String({ pattern: "\\S", description: "What the skill does, and when to use it." }),
  "disable-model-invocation": Optional(Type.Boolean({ description: "Only the user can invoke the skill." })),
});

export const SkillSidecar = Type.Object(
  {
    policy: Optional(Type.Object({ allow_implicit_invocation: Optional(Type.Boolean()) })),
    dependencies: Optional(
      Type.Object({
        tools: Optional(
          Type.Array(Type.Object({ type: Type.String(), value: Type.String(), url: Optional(Type.String()) })),
        ),
      }),
    ),
  },
  { description: "A skill's `agents/openai.yaml`." },
);
