import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import type { FireOptions } from "../../hooks/runtime/index.ts";
import { type Hooks, openHooks } from "../../hooks/runtime/index.ts";
import { DEFAULT_DIALECT } from "../../schemas/dialects.ts";
import type { EventName } from "../../schemas/events.ts";
import type { Payload } from "../../schemas/generated/payload.js";
import type { Verdict } from "../../schemas/verdict.ts";
import { HookcellError } from "../../system/errors.ts";
import { escapeControlCharacters } from "../../system/escape.ts";
import type { ConversationOptions } from "./options.ts";

/** The hooks and the state of one guarded conversation. */
export class Conversation {
  /** Context from async hooks, sent to the model with the next tool result. */
  readonly asyncContext: string[] = [];
  readonly hooks: Hooks;
  readonly #usesSharedHooks: boolean;
  readonly #commonFields: Partial<Payload>;
  #isClosed = false;
  readonly reportMessage: (message: string) => void;

  constructor(options: ConversationOptions) {
    this.hooks = options.hooks ?? openHooks(options);
    this.#usesSharedHooks = options.hooks !== undefined;
    this.reportMessage = options.onMessage ?? createDeduplicatingWarner();
    this.#commonFields = {
      session_id: options.sessionId ?? randomUUID(),
      transcript_path: null,
      cwd: resolve(options.cwd ?? options.hooks?.project.root ?? "."),
    };
  }

  async fire(event: EventName, fields: Partial<Payload> = {}, options: FireOptions = {}): Promise<Verdict> {
    if (this.#isClosed)
      throw new HookcellError("usage", `Expected an open guard for ${event}, got a closed one.`, "Call close() last.");
    const onAsync = (asyncVerdict: Verdict): void => {
      for (const message of asyncVerdict.messages) this.reportMessage(message);
      this.asyncContext.push(...asyncVerdict.context, ...(asyncVerdict.wakeMessage ? [asyncVerdict.wakeMessage] : []));
      options.onAsync?.(asyncVerdict);
    };
    const payload = { ...this.#commonFields, ...fields, hook_event_name: event };
    const verdict = await this.hooks.fire(payload, { canAsk: false, dialect: DEFAULT_DIALECT, ...options, onAsync });
    for (const message of verdict.messages) this.reportMessage(message);
    return verdict;
  }

  async close(options?: { cancel?: boolean }): Promise<void> {
    this.#isClosed = true;
    const logError = this.#usesSharedHooks ? undefined : await this.hooks.close(options);
    if (logError) this.reportMessage(logError);
  }
}

/** Emits each distinct message once, since an unapproved hook is reported on every call that it matches. */
function createDeduplicatingWarner(): (message: string) => void {
  const emittedMessages = new Set<string>();
  return (message) => {
    if (!emittedMessages.has(message)) process.emitWarning(escapeControlCharacters(message), "HookWarning");
    emittedMessages.add(message);
  };
}
