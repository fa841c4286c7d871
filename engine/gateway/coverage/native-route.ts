import { AGENT_DEFINITIONS } from "../../../agents/index.ts";
import type { Declaration } from "../../../hooks/discovery/declaration.ts";
import type { Agent } from "../../../schemas/dialects.ts";
import { memoizeByObject } from "../../../system/memoize.ts";
import { type AdoptionRecord, readAdoptionRecord } from "./adoption-record.ts";
import { readCodexState } from "./codex-state.ts";
import { readGeminiState } from "./gemini-state.ts";
import { type NativeState, type NativeStateReader, readDefinedState } from "./native-state.ts";
import type { Route, RouteContext } from "./route.ts";
import { createTrustContext } from "./trust-context.ts";

/** The agents whose state `readDefinedState` does not cover. */
const STATE_READERS: Readonly<Partial<Record<Agent, NativeStateReader>>> = {
  claude: () => () => ({}),
  codex: readCodexState,
  gemini: readGeminiState,
};

export interface NativeRoute extends Route {
  getState(hook: Declaration): NativeState;
}

/** Opens the route of an agent that hookcell does not restrain: it runs each hook that its own settings enable. */
export function openNativeRoute(
  context: RouteContext,
  record: AdoptionRecord | undefined = readAdoptionRecord(context.agent, context.config.places),
): NativeRoute {
  const readState = STATE_READERS[context.agent] ?? readDefinedState;
  const getState = memoizeByObject(readState(context, record?.keys ?? new Map()));
  return {
    getState,
    directoryProblem: AGENT_DEFINITIONS[context.agent].trust?.checkDirectory?.(createTrustContext(context)),
    assignRunner(hook) {
      const { skip } = getState(hook);
      return skip
        ? { runner: "none", reason: skip.reason }
        : { runner: "agent", reason: "it is not behind the gateway" };
    },
  };
}
