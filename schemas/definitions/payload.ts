import Type from "typebox";

const createStringField = (description: string) =>
  Type.Optional(Type.Unsafe<string | null>({ type: ["string", "null"], description }));

const knownFields = Type.Object(
  {
    hook_event_name: Type.String({ description: "The event, by any agent's name for it." }),
    cwd: Type.Optional(Type.String({ description: "The agent's working directory." })),
    session_id: createStringField("The conversation."),
    turn_id: createStringField("The turn, in Codex."),
    prompt_id: createStringField("The turn, in Claude Code."),
    agent_id: createStringField("The subagent, if the event happens in one."),
    agent_type: createStringField("The kind of subagent."),
    transcript_path: createStringField("The conversation so far, as JSON lines."),
    agent_transcript_path: createStringField("The subagent's conversation."),
    tool_name: Type.Optional(Type.String({ description: "The tool that the model called." })),
    tool_input: Type.Optional(Type.Unknown({ description: "The arguments of the call." })),
    tool_response: Type.Optional(Type.Unknown({ description: "What the tool returned." })),
    tool_use_id: createStringField("The call."),
    prompt: createStringField("What the user typed."),
    stop_hook_active: Type.Optional(Type.Boolean({ description: "A Stop hook has already blocked in this turn." })),
    last_assistant_message: createStringField("The model's last message."),
  },
  { description: "What a hook reads on stdin. Fields that are not listed reach the hook unchanged." },
);

export const Payload = Type.Unsafe<Type.Static<typeof knownFields> & Record<string, unknown>>(knownFields);
