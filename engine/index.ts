export { samplePayload } from "../agents/sample.ts";
export type { FireOptions, HooksOptions, ListedHook, Listing, WorkspaceCommand } from "../hooks/runtime/index.ts";
export { type Hooks, openHooks } from "../hooks/runtime/index.ts";
export type { Agent } from "../schemas/dialects.ts";
export { EVENTS, type EventName } from "../schemas/events.ts";
export type { Payload } from "../schemas/generated/payload.js";
export type { Outcome, Run, Source, Trust, Verdict } from "../schemas/verdict.ts";
export { HookcellError, type Problem } from "../system/errors.ts";
export * from "./host/index.ts";
