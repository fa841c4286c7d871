import { isDeepStrictEqual } from "node:util";
import type { Approval, ApprovalRequest } from "../../extensions/api/index.ts";
import { isRecord } from "../../system/errors.ts";
import type { ThreadNotifier } from "./notifications.ts";
import type { Notification } from "./rpc.ts";
import type { Server } from "./server.ts";
import { toToolItem } from "./wire/items.ts";

/** Sends `request` to the client. Only `accept` and `acceptForSession` approve, and both apply to this call only. */
export async function askApproval(server: Server, request: ApprovalRequest, signal: AbortSignal): Promise<Approval> {
  const notifier = server.notifiers.get(request.threadId);
  if (!notifier || !canAskClient(server, request.threadId)) {
    return { approved: false, reason: `Approval requests are disabled for this thread. ${request.reason}` };
  }
  const { field, ...clientRequest } = buildApprovalRequest(request, notifier);
  const response = await server.client.sendRequest(request.threadId, clientRequest, signal);
  const decision = isRecord(response) ? response[field] : undefined;
  if (decision === "cancel") void server.session.thread(notifier.info.rootId)?.interrupt();
  return { approved: decision === "accept" || decision === "acceptForSession" };
}

export function canAskClient({ notifiers, access }: Server, threadId: string): boolean {
  const notifier = notifiers.get(threadId);
  return notifier !== undefined && access.get(notifier.info.rootId)?.approvalPolicy !== "never";
}

function buildApprovalRequest(
  request: ApprovalRequest,
  { call, info }: ThreadNotifier,
): Notification & { field: string } {
  const { threadId, turnId, itemId, tool, input, reason } = request;
  const common = { threadId, turnId, itemId, reason, startedAtMs: Date.now() };
  if (call && call.id === itemId) {
    const effectiveItem = toToolItem({ ...call, input }, info.cwd);
    if (effectiveItem.type === "commandExecution") {
      const { command, cwd, commandActions } = effectiveItem;
      const availableDecisions = ["accept", "decline", "cancel"];
      const params = { ...common, kind: "command", command, cwd, commandActions, availableDecisions };
      return { method: "item/commandExecution/requestApproval", params, field: "decision" };
    }
    // This request only references the item from `item/started`, so it cannot show a change that a hook rewrote.
    if (effectiveItem.type === "fileChange" && isDeepStrictEqual(effectiveItem, toToolItem(call, info.cwd))) {
      return { method: "item/fileChange/requestApproval", params: common, field: "decision" };
    }
  }
  // The protocol has no approval request for other tools, so an elicitation form with no fields serves as a
  // confirmation.
  const params = {
    threadId,
    turnId,
    serverName: "hookcell",
    mode: "form",
    message: itemId === null ? `${tool}: ${reason}` : `Allow ${tool} ${JSON.stringify(input)}?\n${reason}`,
    requestedSchema: { type: "object", properties: {} },
    _meta: { itemId, tool, input, reason },
  };
  return { method: "mcpServer/elicitation/request", params, field: "action" };
}
