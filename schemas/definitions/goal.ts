import Type, { type TSchema } from "typebox";

const { Optional } = Type;
const createPositiveInteger = (description: string, maximum = Number.MAX_SAFE_INTEGER) =>
  Type.Integer({ minimum: 1, maximum, description });
const createCountField = (description: string) => Type.Integer({ minimum: 0, description });
const createStringField = (description: string) => Type.String({ description });
const createNullable = <Schema extends TSchema>(schema: Schema) => Type.Union([schema, Type.Null()]);

const status = Type.Enum(["active", "paused", "blocked", "usage_limited", "budget_limited", "complete"]);

export const Goal = Type.Object(
  {
    threadId: createStringField("The thread that the goal belongs to."),
    goalId: createStringField("Stays the same through edits, and changes when the goal is replaced."),
    objective: createStringField("At most 4,000 characters. A longer one is referred to by its file."),
    status,
    reason: createNullable(createStringField("Why the goal stopped, or what it waits for.")),
    check: createNullable(createStringField("The user's command, which decides a claim of completion.")),
    claimed: Type.Boolean({ description: "The model said that this objective is met." }),
    verified: Type.Boolean({ description: "The check agreed." }),
    tokenBudget: createNullable(createPositiveInteger("The most that `tokensUsed` may reach.")),
    tokensUsed: createCountField("Input minus cached input, plus output."),
    cachedTokens: createCountField("Cached input, which the budget leaves out."),
    timeUsedSeconds: createCountField("The time of the goal's turns."),
    turns: createCountField("Turns that worked on the goal."),
    wakeAt: createNullable(
      Type.Number({ description: "When the goal resumes automatically, in milliseconds since the epoch." }),
    ),
    createdAt: Type.Number({ description: "Milliseconds since the epoch." }),
    updatedAt: Type.Number({ description: "Milliseconds since the epoch." }),
  },
  { description: "What `hookcell goal show --json` prints." },
);

export const GoalEvent = Type.Object(
  { threadId: Type.String(), turnId: createNullable(Type.String()), goal: createNullable(Goal) },
  { description: "The data of the goal's `updated` and `cleared` events." },
);

export const GoalChanges = Type.Object(
  {
    objective: Optional(createStringField("What is to be achieved.")),
    status: Optional(status),
    tokenBudget: Optional(createNullable(createPositiveInteger("Null for the default."))),
    check: Optional(createNullable(createStringField("A shell command. Null for none."))),
  },
  { additionalProperties: false, description: "What the user can set. A field that is left out stays as it is." },
);

// Unknown keys are rejected, so that a misspelled limit does not silently disable the limit.
export const GoalSettings = Type.Object(
  {
    goals: Optional(Type.Boolean({ description: "False hides the tools and starts no turn." })),
    max_goal_token_budget: Optional(createPositiveInteger("The largest budget, and that of a goal which names none.")),
    max_turns: Optional(createPositiveInteger("Turns since the goal was set or resumed.")),
    max_seconds: Optional(createPositiveInteger("Working time since the goal was set or resumed.")),
    max_steps_per_turn: Optional(createPositiveInteger("Model requests in one of the goal's turns.")),
    check_timeout_seconds: Optional(createPositiveInteger("One run of the check.", 86_400)),
  },
  { additionalProperties: false, description: "The [extensions.goal] table of config.toml." },
);
