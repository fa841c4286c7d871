import type { TurnInfo } from "../../../extensions/api/index.ts";
import { isThreadParams, isTurnInterruptParams, isTurnStartParams } from "../../../schemas/generated/serve.js";
import { getErrorMessage, HookcellError } from "../../../system/errors.ts";
import type { Session, Thread } from "../../host/index.ts";
import { defineMethod, type Methods } from "../rpc.ts";
import type { Server } from "../server.ts";
import { createUnsupportedError } from "../settings.ts";
import { toWireTurn } from "../wire/threads.ts";
import { configureThread, requireSameCwd, setAccess } from "./configure.ts";

export function createTurnMethods(server: Server): Methods {
  return {
    "turn/start": defineMethod(isTurnStartParams, async (params) => {
      const thread = server.getOpenThread(params.threadId);
      const parts = params.input.map(({ type, text, name }) => {
        if (type === "text" && text !== undefined) return text;
        if (type === "skill" && name !== undefined) return `$${name}`;
        throw createUnsupportedError(`Input of the type "${type}"`, 'Send { "type": "text", "text": … }.');
      });
      requireSameCwd(server, thread.info.cwd, params.cwd);
      const before = server.access.get(thread.id);
      configureThread(server, thread, params);
      const { turnId, messageId } = await thread.send(parts.join("\n")).catch((error) => {
        // A client that receives an error assumes that the thread's access settings are unchanged.
        if (before) setAccess(server, thread, before);
        throw error;
      });
      if (turnId) return { turn: toWireTurn({ id: turnId }) };
      // As in Codex, a message to a busy thread is answered with the turn that is running.
      const running = await waitForRunningTurn(server, thread);
      return { turn: toWireTurn({ id: running.id }), ...(running.messageId !== messageId && { queued: true }) };
    }),

    "turn/interrupt": defineMethod(isTurnInterruptParams, async ({ threadId, turnId }) => {
      const thread = server.getOpenThread(threadId);
      if (thread.turn?.id !== turnId) throw new HookcellError("turn-not-running", `Turn ${turnId} is not running.`, "");
      await thread.interrupt();
      return {};
    }),

    "thread/compact/start": defineMethod(isThreadParams, ({ threadId }) => {
      const thread = server.getOpenThread(threadId);
      if (thread.turn) throw new HookcellError("thread-busy", "A turn is running.", "Wait for it, or interrupt it.");
      thread.compact().catch((error) => server.client.warn(threadId, getErrorMessage(error)));
      return {};
    }),
  };
}

/** Resolves to the running turn, or to the next turn to start if `thread` is between turns. */
async function waitForRunningTurn({ session, notifiers }: Server, thread: Thread): Promise<TurnInfo> {
  if (thread.turn && notifiers.get(thread.id)?.status.type === "active") return thread.turn;
  let unsubscribe: ReturnType<Session["subscribe"]> | undefined;
  const started = new Promise<TurnInfo>((resolve) => {
    unsubscribe = session.subscribe((event) => {
      if (event.type === "turn.started" && event.threadId === thread.id) resolve(event.turn);
    });
  });
  const turn = await Promise.race([started, thread.settled()]).finally(unsubscribe);
  if (turn) return turn;
  throw new HookcellError("message-waits", "The message was queued, and no turn took it.", "");
}
