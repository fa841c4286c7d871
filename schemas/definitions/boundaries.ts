import Type from "typebox";

export const Finding = Type.Object({
  observed: Type.String({ description: "What the probe saw, and what it expected wherever that differs." }),
  holds: Type.Boolean(),
});

export const BoundaryResult = Type.Object(
  {
    id: Type.String(),
    claim: Type.String(),
    ...Finding.properties,
    backend: Type.Optional(Type.Literal("landlock", { description: "Absent unless the probes ran under Landlock." })),
  },
  { description: "One entry of `hookcell boundaries --json`." },
);
