export { type ManualClock, manualClock } from "./clock.ts";
export {
  type Script,
  type ScriptedCall,
  type ScriptedModel,
  type ScriptedReply,
  type SeenRequest,
  scriptedModel,
} from "./model.ts";
