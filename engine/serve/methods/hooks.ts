import { resolve } from "node:path";
import { isHooksListParams } from "../../../schemas/generated/serve.js";
import { defineMethod, type Methods } from "../rpc.ts";
import type { Server } from "../server.ts";
import { createUnsupportedError } from "../settings.ts";
import { toHooksEntry } from "../wire/hooks.ts";

export function createHookMethods(server: Server): Methods {
  return {
    "hooks/list": defineMethod(isHooksListParams, async ({ cwds, threadId }) => {
      if (threadId && cwds?.length) throw createUnsupportedError('"cwds" with "threadId"', "Send one of them.");
      if (threadId) {
        const thread = server.getOpenThread(threadId);
        return { data: [toHooksEntry(thread.info.cwd, thread.hooks())] };
      }
      const directories = (cwds?.length ? cwds : ["."]).map((cwd) => resolve(server.options.cwd, cwd));
      return {
        data: await Promise.all(directories.map(async (cwd) => toHooksEntry(cwd, await server.session.listHooks(cwd)))),
      };
    }),
  };
}
