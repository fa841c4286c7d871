import Type from "typebox";

const { Optional } = Type;
const text = Optional(Type.String());
const flag = Optional(Type.Boolean());
const input = Optional(Type.Record(Type.String(), Type.Unknown()));

export const HookOutput = Type.Object(
  {
    continue: Optional(Type.Boolean({ description: "false ends the turn." })),
    stopReason: text,
    decision: Optional(Type.Enum(["block", "deny", "ask", "allow", "approve"])),
    reason: text,
    systemMessage: Optional(Type.String({ description: "Shown to the user." })),
    suppressOutput: flag,
    terminalSequence: Optional(
      Type.String({ description: "A title, notification or bell for Claude Code's terminal." }),
    ),
    hookSpecificOutput: Optional(
      Type.Object({
        hookEventName: Optional(Type.String({ description: "May be missing, but not wrong." })),
        additionalContext: Optional(Type.String({ description: "Shown to the model." })),
        permissionDecision: Optional(Type.Enum(["allow", "ask", "deny", "defer"])),
        permissionDecisionReason: text,
        updatedInput: input,
        tool_input: input,
        // These fields are merged with other hooks' output, and Claude Code discards the whole response if one has a wrong type.
        sessionTitle: text,
        suppressOriginalPrompt: flag,
        initialUserMessage: text,
        classifierContext: text,
        reloadSkills: flag,
        watchPaths: Optional(Type.Array(Type.String())),
        decision: Optional(
          Type.Object({
            behavior: Type.Enum(["allow", "ask", "deny"]),
            message: text,
            interrupt: flag,
            updatedInput: input,
            updatedPermissions: Optional(Type.Array(Type.Unknown())),
          }),
        ),
      }),
    ),
  },
  { description: "What a hook may print, in any dialect. Null means absent, and unknown keys only warn." },
);
