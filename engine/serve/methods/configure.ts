import { resolve } from "node:path";
import type { ThreadStartParams } from "../../../schemas/generated/serve.js";
import { HookcellError } from "../../../system/errors.ts";
import { resolveRealPath } from "../../../system/paths.ts";
import type { Thread } from "../../host/index.ts";
import type { Server } from "../server.ts";
import { type Access, createUnsupportedError, getMode, parseAccess } from "../settings.ts";

/**
 * Applies the access settings in `params` to `thread`. A stored plan mode is treated as `readOnly`, the stricter
 * setting.
 */
export function configureThread(server: Server, thread: Thread, params: ThreadStartParams): Access {
  const before = server.access.get(thread.id) ?? { readOnly: thread.mode === "plan", plan: false };
  const access: Access = { approvalPolicy: "on-request", ...before, ...parseAccess(params) };
  if (thread.turn && thread.mode === "plan" && getMode(access) !== "plan") {
    // The new mode would also apply to messages that were queued under the old mode.
    throw new HookcellError(
      "thread-busy",
      "A thread stays read-only while a turn runs.",
      "Wait for it, or interrupt it.",
    );
  }
  setAccess(server, thread, access);
  return access;
}

export function setAccess(server: Server, thread: Thread, access: Access): void {
  server.access.set(thread.id, access);
  if (thread.mode !== getMode(access)) thread.setMode(getMode(access));
}

/** Throws if `requestedCwd` differs from `threadCwd`: a thread's project, hooks and sandbox are fixed at its start. */
export function requireSameCwd(server: Server, threadCwd: string, requestedCwd: string | null | undefined): void {
  if (!requestedCwd || resolveRealPath(resolve(server.options.cwd, requestedCwd)) === threadCwd) return;
  throw createUnsupportedError(`Moving a thread from ${threadCwd} to ${requestedCwd}`, "Fork it with the new cwd.");
}
