import { join } from "node:path";
import { resolveUserDirectories, type UserDirectories } from "../../agents/user-directories.ts";
import type { Agent } from "../../schemas/dialects.ts";
import { sha256 } from "../../system/hash.ts";
import { ConversationStore } from "./conversation-store.ts";
import { DeferredOutput } from "./deferred-output.ts";
import type { Caller } from "./request.ts";
import { RewakeTracker } from "./rewake.ts";
import { SkillDirectories } from "./skill-directories.ts";

export interface Conversation {
  store: ConversationStore;
  deferredOutput: DeferredOutput;
  rewake: RewakeTracker;
  skillDirectories: SkillDirectories;
  usedAt: number;
}

/** How long a conversation whose records cannot be written keeps the daemon running. */
const MAX_UNSAVED_MS = 24 * 3600 * 1000;

/** The conversations that this process has served. Each is evicted only after its state is written to disk. */
export class ConversationCache {
  readonly #byKey = new Map<string, Conversation>();

  /** A payload without `sessionId` cannot be attributed to a conversation, so its state is not persisted. */
  get(caller: Caller, sessionId: string | null | undefined): Conversation {
    if (!sessionId) return createConversation(new ConversationStore());
    const key = `${caller.agent}\0${sessionId}`;
    const conversation = this.#byKey.getOrInsertComputed(key, () => {
      const directory = getConversationDirectory(resolveUserDirectories(caller.getEnv()), caller.agent, sessionId);
      const store = new ConversationStore(directory);
      store.renewRetention();
      return createConversation(store, directory);
    });
    conversation.usedAt = performance.now();
    return conversation;
  }

  /** Retries failed writes, and evicts the conversations unused for `idleMs`. Returns whether all state is on disk. */
  evictIdle(idleMs: number): boolean {
    let isAllSaved = true;
    for (const [key, { store, rewake, usedAt }] of this.#byKey) {
      const unusedMs = performance.now() - usedAt;
      if (!store.flush() && unusedMs < MAX_UNSAVED_MS) isAllSaved = false;
      else if (unusedMs > idleMs && !rewake.isPending) this.#byKey.delete(key);
    }
    return isAllSaved;
  }
}

/** The directory exists once the gateway has handled an event of the conversation. */
export function getConversationDirectory({ state }: UserDirectories, agent: Agent, sessionId: string): string {
  return join(state, "conversations", sha256(`${agent}\0${sessionId}`).slice(0, 32));
}

function createConversation(store: ConversationStore, directory?: string): Conversation {
  return {
    store,
    deferredOutput: new DeferredOutput(store),
    rewake: new RewakeTracker(store),
    skillDirectories: new SkillDirectories(directory),
    usedAt: 0,
  };
}
