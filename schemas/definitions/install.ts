import Type from "typebox";

const text = Type.Unsafe<string | null>({ type: ["string", "null"] });

export const InstallRecord = Type.Object(
  {
    files: Type.Array(Type.Object({ path: Type.String(), before: text, after: text })),
    moved: Type.String({ description: "The hooks that were moved, as they were then." }),
  },
  { description: "What `install` did to an agent's files, so that `uninstall` can give back the same bytes." },
);
