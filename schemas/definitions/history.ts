import Type from "typebox";

export const HistorySettings = Type.Object(
  { enabled: Type.Optional(Type.Boolean()) },
  { additionalProperties: false, description: "The table `[extensions.history]`." },
);

export const NoteWrite = Type.Object({
  name: Type.String(),
  text: Type.String(),
  append: Type.Optional(Type.Boolean()),
});
