import { isDeepStrictEqual } from "node:util";
import { seed, type ThreadInfo, TOOL_POLICY } from "../../../extensions/api/index.ts";
import {
  isThreadForkParams,
  isThreadListParams,
  isThreadParams,
  isThreadReadParams,
  isThreadResumeParams,
  isThreadStartParams,
  type ThreadStartParams,
} from "../../../schemas/generated/serve.js";
import type { Thread, ThreadOptions } from "../../host/index.ts";
import { callClient, toToolDefinitions } from "../dynamic.ts";
import { INSTRUCTIONS } from "../instructions.ts";
import { defineMethod, type Methods } from "../rpc.ts";
import type { Server } from "../server.ts";
import { createUnsupportedError, getMode, parseAccess, parseModelName } from "../settings.ts";
import { toWireThread } from "../wire/threads.ts";
import { configureThread, requireSameCwd } from "./configure.ts";
import { listThreadPage } from "./list-threads.ts";

/** Parameters that cannot change while a thread is open. Clients repeat them in `thread/resume`. */
const IMMUTABLE_PARAMS = ["dynamicTools", "baseInstructions", "developerInstructions"] as const;

export function createThreadMethods(server: Server): Methods {
  const { session, options } = server;
  const openedWith = new WeakMap<ThreadInfo, ThreadStartParams>();

  function readWireThread(id: string, includeTurns: boolean): object {
    const status = server.notifiers.get(id)?.status ?? { type: "notLoaded" };
    const events = includeTurns ? session.readThread(id).events : [];
    return toWireThread(session.readThreadHeader(id), { status, events, model: options.model });
  }

  function toThreadOptions(params: ThreadStartParams): ThreadOptions {
    const access = parseAccess(params);
    return {
      cwd: params.cwd ?? undefined,
      ephemeral: params.ephemeral ?? undefined,
      mode: access.readOnly === undefined ? undefined : getMode(access),
      seeds: [
        seed(INSTRUCTIONS, [params.baseInstructions, params.developerInstructions].filter(Boolean).join("\n\n")),
        ...(params.disableMcp ? [seed(TOOL_POLICY, { deny: ["mcp__*"] })] : []),
      ],
      dynamicTools: params.dynamicTools ? toToolDefinitions(params.dynamicTools) : undefined,
      exactNumbers: true,
      onDynamicCall: (call) => callClient(server, call),
    };
  }

  function completeOpen(thread: Thread, params: ThreadStartParams, forkedFromId?: string): object {
    const { approvalPolicy } = configureThread(server, thread, params);
    if (!openedWith.has(thread.info)) openedWith.set(thread.info, params);
    const { cwd, project } = thread.info;
    const sandbox =
      thread.mode === "plan" ? { type: "readOnly" } : { type: "workspaceWrite", writableRoots: [project] };
    return {
      thread: { ...readWireThread(thread.id, !params.excludeTurns), ...(forkedFromId && { forkedFromId }) },
      ...parseModelName(options.model),
      cwd,
      approvalPolicy,
      approvalsReviewer: "user",
      sandbox: { ...sandbox, networkAccess: false },
    };
  }

  return {
    "thread/start": defineMethod(isThreadStartParams, async (params) =>
      completeOpen(await session.startThread(toThreadOptions(params)), params),
    ),

    "thread/resume": defineMethod(isThreadResumeParams, async (params) => {
      const { threadId, cwd } = params;
      if (cwd) requireSameCwd(server, session.readThreadHeader(threadId).thread.cwd, cwd);
      const open = session.thread(threadId);
      const originalParams = open && openedWith.get(open.info);
      if (
        originalParams &&
        IMMUTABLE_PARAMS.some((name) => params[name] && !isDeepStrictEqual(params[name], originalParams[name]))
      ) {
        throw createUnsupportedError(
          "Giving an open thread other tools or instructions",
          "Send thread/unsubscribe first.",
        );
      }
      return completeOpen(open ?? (await session.resumeThread(threadId, toThreadOptions(params))), params);
    }),

    "thread/fork": defineMethod(isThreadForkParams, async (params) => {
      const forkOptions = { ...toThreadOptions(params), throughTurn: params.lastTurnId ?? undefined };
      return completeOpen(await session.forkThread(params.threadId, forkOptions), params, params.threadId);
    }),

    "thread/read": defineMethod(isThreadReadParams, ({ threadId, includeTurns }) => ({
      thread: readWireThread(threadId, includeTurns === true),
    })),

    "thread/list": defineMethod(isThreadListParams, (params) => {
      const { ids, nextCursor } = listThreadPage(server, params);
      return { data: ids.map((id) => readWireThread(id, false)), nextCursor };
    }),

    "thread/delete": defineMethod(isThreadParams, async ({ threadId }) => {
      for (const deletedId of await session.deleteThread(threadId))
        server.client.notify(threadId, { method: "thread/deleted", params: { threadId: deletedId } });
      return {};
    }),

    // There is only one client, so no other could handle the requests of an unsubscribed thread.
    "thread/unsubscribe": defineMethod(isThreadParams, async ({ threadId }) => {
      const thread = session.thread(threadId);
      await thread?.close();
      return { status: thread ? "unsubscribed" : "notLoaded" };
    }),
  };
}
