export { createSession } from "./session.ts";
export type * from "./state/api.ts";
export type { HostEvent, ToolCall, TurnEnd } from "./state/events.ts";
export type { Model } from "./state/model.ts";
export { type TurnView, viewOf } from "./state/view.ts";
