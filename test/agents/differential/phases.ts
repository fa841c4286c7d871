import type { Agent } from "../../../schemas/dialects.ts";
import type { EventName } from "../../../schemas/events.ts";
import type { Reply } from "../harness/wire-formats.ts";

/** What the agent did in one case. `marker` is the unique string on which the guard of the case is keyed. */
export interface Observation {
  marker: string;
  /** The bodies of the model requests that followed the prompt or the tool call of the case. */
  requests: string[];
  hasEffectFile: boolean;
}

/** A point at which a guard can refuse, with the means to reach it and the observable effects of a refusal. */
export interface Phase {
  event: EventName;
  /** A case is one tool call in a shared turn, or else a turn of its own. */
  isToolCall: boolean;
  /** The agent must ask for permission before it runs the tool. */
  needsPermission?: boolean;
  /** The payload holds the conversation, and with it the markers of earlier cases, so a case needs a new session. */
  hasHistoryInPayload?: boolean;
  createReply(marker: string, effectFile: string, agent: Agent): Reply;
  getRefusalEffects(observation: Observation): Record<string, boolean>;
}

/** The reply that ends a turn. No guard refuses it, since Codex and Gemini CLI put no limit on Stop blocks. */
export const FINAL_REPLY = "turn_finished";

const createTouchCall = (_marker: string, effectFile: string): Reply => ({ shell: `touch ${effectFile}` });
const getToolEffects = ({ hasEffectFile }: Observation) => ({ "tool did not run": !hasEffectFile });
const PROMPT_PHASE = {
  isToolCall: false,
  createReply: () => ({ text: FINAL_REPLY }),
  getRefusalEffects: ({ requests }: Observation) => ({ "prompt did not reach the model": requests.length === 0 }),
};

export const createWriteCall = (file_path: string): Reply => ({ tool: "Write", input: { file_path, content: "" } });

export const PHASES = {
  tool: { event: "PreToolUse", isToolCall: true, createReply: createTouchCall, getRefusalEffects: getToolEffects },
  permission: {
    event: "PermissionRequest",
    isToolCall: true,
    needsPermission: true,
    createReply: (marker, effectFile, agent) =>
      agent === "claude" ? createWriteCall(effectFile) : createTouchCall(marker, effectFile),
    getRefusalEffects: getToolEffects,
  },
  result: {
    event: "PostToolUse",
    isToolCall: true,
    createReply: (marker) => ({ shell: `printf %s_output ${marker}` }),
    getRefusalEffects: ({ marker, requests: [request] }) => ({
      "result did not reach the model": !request?.includes(`${marker}_output`),
      "model got the reason, or the turn ended": request?.includes(`${marker}_reason`) ?? true,
    }),
  },
  prompt: { event: "UserPromptSubmit", ...PROMPT_PHASE },
  stop: {
    event: "Stop",
    isToolCall: false,
    createReply: (marker) => ({ text: marker }),
    getRefusalEffects: ({ requests }) => ({ "turn continued": requests.length > 1 }),
  },
  request: { event: "BeforeModel", hasHistoryInPayload: true, ...PROMPT_PHASE },
  response: {
    event: "AfterModel",
    hasHistoryInPayload: true,
    isToolCall: false,
    createReply: createTouchCall,
    getRefusalEffects: getToolEffects,
  },
} satisfies Record<string, Phase>;

export type PhaseName = keyof typeof PHASES;
