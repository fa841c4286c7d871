import Type, { type TProperties, type TSchema } from "typebox";

// The parameters that `hookcell serve` reads from Codex's app-server protocol. Clients send null for a field that they leave out.

const createNullishField = <Schema extends TSchema>(schema: Schema) => Type.Optional(Type.Union([schema, Type.Null()]));
const createParams = <Fields extends TProperties>(fields: Fields) =>
  Type.Object(fields, { additionalProperties: false });
const text = createNullishField(Type.String());
const flag = createNullishField(Type.Boolean());
const textList = createNullishField(Type.Array(Type.String()));
const threadId = Type.String();

export const RpcMessage = Type.Object({
  id: Type.Optional(Type.Unsafe<string | number | null>({ type: ["string", "integer", "null"] })),
  method: Type.Optional(Type.String()),
  params: Type.Optional(Type.Unknown()),
  result: Type.Optional(Type.Unknown()),
  error: Type.Optional(Type.Unknown()),
});

export const InitializeParams = createParams({
  clientInfo: Type.Object({ name: Type.String(), version: Type.String() }),
  capabilities: createNullishField(Type.Object({ optOutNotificationMethods: textList })),
});

const tool = Type.Object({
  name: Type.String(),
  description: Type.String(),
  inputSchema: Type.Optional(Type.Record(Type.String(), Type.Unknown())),
});

const common = {
  cwd: text,
  model: text,
  modelProvider: text,
  approvalsReviewer: text,
  approvalPolicy: Type.Optional(Type.Unknown()),
  disabledPluginIds: textList,
};

const opening = {
  ...common,
  sandbox: createNullishField(Type.Enum(["read-only", "workspace-write", "danger-full-access"])),
  baseInstructions: text,
  developerInstructions: text,
  dynamicTools: createNullishField(
    Type.Array(Type.Object({ ...tool.properties, tools: Type.Optional(Type.Array(tool)) })),
  ),
  excludeTurns: flag,
};

export const ThreadStartParams = createParams({ ...opening, ephemeral: flag, disableMcp: flag });
export const ThreadResumeParams = createParams({ threadId, ...opening });
export const ThreadForkParams = createParams({ threadId, ...opening, ephemeral: flag, lastTurnId: text });
export const ThreadParams = createParams({ threadId });
export const ThreadReadParams = createParams({ threadId, includeTurns: flag });

export const ThreadListParams = createParams({
  cursor: createNullishField(Type.String({ pattern: "^\\d+$" })),
  limit: createNullishField(Type.Integer({ minimum: 1 })),
  cwd: createNullishField(Type.Union([Type.String(), Type.Array(Type.String())])),
  searchTerm: text,
  archived: flag,
  includedThreadIds: textList,
  excludedThreadIds: textList,
  modelProviders: textList,
  sourceKinds: textList,
  originators: textList,
  sortKey: createNullishField(Type.Enum(["created_at", "updated_at", "recency_at"])),
  sortDirection: createNullishField(Type.Enum(["asc", "desc"])),
  useStateDbOnly: flag,
});

export const TurnStartParams = createParams({
  threadId,
  ...common,
  input: Type.Array(
    Type.Object({ type: Type.String(), text: Type.Optional(Type.String()), name: Type.Optional(Type.String()) }),
  ),
  sandboxPolicy: createNullishField(
    Type.Object({ type: Type.Enum(["readOnly", "workspaceWrite", "dangerFullAccess", "externalSandbox"]) }),
  ),
  collaborationMode: createNullishField(Type.Object({ mode: Type.Enum(["default", "plan"]) })),
});

export const TurnInterruptParams = createParams({ threadId, turnId: Type.String() });
export const HooksListParams = createParams({ cwds: textList, threadId: text });

export const GoalSetParams = createParams({
  threadId,
  objective: text,
  status: createNullishField(Type.Enum(["active", "paused", "blocked", "usageLimited", "budgetLimited", "complete"])),
  tokenBudget: createNullishField(Type.Integer({ minimum: 1 })),
  check: text,
});

export const ToolCallResponse = Type.Object({
  success: Type.Boolean(),
  contentItems: Type.Array(
    Type.Object({ type: Type.String(), text: Type.Optional(Type.String()), imageUrl: Type.Optional(Type.String()) }),
  ),
});
