import type { Options } from "@anthropic-ai/claude-agent-sdk";
import { Conversation } from "../guard/conversation.ts";
import type { ConversationOptions } from "../guard/options.ts";
import { addCallbacks } from "./callbacks.ts";
import { disableNativeHooks } from "./native-hooks.ts";
import { selectHooks } from "./selection.ts";

export type GuardOptions = Pick<
  ConversationOptions,
  "configs" | "plugins" | "needApproval" | "include" | "env" | "warm" | "onMessage"
>;

/** The hooks of one conversation. */
export interface Guard {
  /** The options to pass to `query`. */
  readonly options: Options;
  /** Fires SessionEnd, waits for async hooks or kills them if `cancel` is set, then writes the run log. */
  close(options?: { cancel?: boolean }): Promise<void>;
}

/** Returns a copy of `queryOptions` with which Claude Code starts no hook itself, and hookcell runs the approved ones. */
export function guardOptions(queryOptions: Options = {}, options: GuardOptions = {}): Guard {
  const { sessionOptions, managedDocuments, notices } = selectHooks(queryOptions, options);
  const lockedOptions = disableNativeHooks(queryOptions, managedDocuments);
  const conversation = new Conversation({ ...sessionOptions, onMessage: options.onMessage });
  for (const notice of notices) conversation.reportMessage(notice);
  const { options: guardedOptions, endSessions } = addCallbacks(lockedOptions, conversation);
  return {
    options: guardedOptions,
    close: (closeOptions) => endSessions().finally(() => conversation.close(closeOptions)),
  };
}
