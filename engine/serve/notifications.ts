import type { Item, ThreadInfo } from "../../extensions/api/index.ts";
import type { HostEvent, ToolCall } from "../host/index.ts";
import { addUsage, NO_USAGE } from "../host/state/usage.ts";
import type { Server } from "./server.ts";
import { type HookRun, toCompletedRun, toStartedRun } from "./wire/hooks.ts";
import { createTextItem, toToolItem, toWireItems, type WireItem } from "./wire/items.ts";
import { type ThreadStatus, toWireThread, toWireTurn, toWireUsage } from "./wire/threads.ts";

type EventOfType<Type extends HostEvent["type"]> = Extract<HostEvent, { type: Type }>;

/**
 * Converts the events of one open thread to notifications. Every `started` notification gets a matching `completed`.
 */
export class ThreadNotifier {
  readonly info: ThreadInfo;
  /** The call that started last. The host authorizes a thread's calls one at a time, and only `Agent` calls overlap. */
  call: ToolCall | undefined;
  readonly #server: Server;
  #turn: { id: string; startedAt: number; reply?: Item } | undefined;
  #totalUsage = NO_USAGE;
  #pendingApprovalCount = 0;
  /** Items that have started and not completed, in the form that `#dropOpenItems` reports. */
  readonly #openItems = new Map<string, WireItem>();
  readonly #hooks: { hookId: string; turnId: string | null; run: HookRun }[] = [];

  constructor(server: Server, { thread, how }: EventOfType<"thread.opened">) {
    this.#server = server;
    this.info = thread;
    const stored = server.session.readThread(thread.id);
    for (const event of stored.events)
      if (event.type === "usage") this.#totalUsage = addUsage(this.#totalUsage, event.usage);
    if (how === "resume") return;
    const params = { thread: toWireThread(stored, { status: this.status, model: server.options.model }) };
    server.client.notify(thread.id, { method: "thread/started", params });
  }

  get status(): ThreadStatus {
    if (!this.#turn) return { type: "idle" };
    return { type: "active", activeFlags: this.#pendingApprovalCount > 0 ? ["waitingOnApproval"] : [] };
  }

  apply(event: HostEvent): void {
    switch (event.type) {
      case "turn.started":
        this.#turn = { id: event.turn.id, startedAt: event.at };
        this.#sendStatus();
        this.#send("turn/started", { turn: toWireTurn(this.#turn) });
        break;
      case "turn.ended":
        this.#endTurn(event);
        break;
      case "tool.started":
        this.call = event.call;
        this.#startItem(toToolItem(event.call, this.info.cwd), event.at);
        break;
      case "item.delta":
        this.#sendDelta(event);
        break;
      case "item.completed":
        if (this.#turn && event.item.type === "assistant") this.#turn.reply = event.item;
        for (const item of toWireItems(event.item, this.info.cwd)) this.#completeItem(item, event.at);
        break;
      case "model.retry":
        this.#dropOpenItems(event.at);
        this.#send("error", { turnId: event.turnId, error: { message: event.message }, willRetry: true });
        break;
      case "usage":
        this.#totalUsage = addUsage(this.#totalUsage, event.usage);
        // Clients take `last` as the size of the context, so a tool's usage is only added to the next `total`.
        if (event.itemId) break;
        this.#send("thread/tokenUsage/updated", {
          turnId: event.turnId,
          tokenUsage: {
            total: toWireUsage(this.#totalUsage),
            last: toWireUsage(event.usage),
            modelContextWindow: null,
          },
        });
        break;
      case "approval.requested":
      case "approval.resolved":
        if (event.type === "approval.resolved" && event.by !== "user") break;
        this.#pendingApprovalCount += event.type === "approval.requested" ? 1 : -1;
        this.#sendStatus();
        break;
      case "hook.started": {
        const run = toStartedRun(event, this.#hooks.length);
        this.#hooks.push({ hookId: event.hook.id, turnId: event.turnId, run });
        this.#send("hook/started", { turnId: event.turnId, run });
        break;
      }
      case "hook.completed":
        this.#endHook(event);
        break;
      case "hook.verdict":
        for (const message of event.messages) this.#server.client.warn(this.info.id, message);
        break;
      case "thread.closed":
        this.#send("thread/closed", {});
    }
  }

  #endTurn(end: EventOfType<"turn.ended">): void {
    const { turnId, at } = end;
    this.#dropOpenItems(at);
    const items = this.#turn?.reply ? toWireItems(this.#turn.reply, this.info.cwd) : [];
    const turn = toWireTurn({ id: turnId, startedAt: this.#turn?.startedAt, end, items, itemsView: "summary" });
    this.#turn = undefined;
    if (turn.error) this.#send("error", { turnId, error: turn.error, willRetry: false });
    this.#sendStatus();
    this.#send("turn/completed", { turn });
  }

  /** Ignores skipped and async hooks, which have no `hook.started` event and no representation in the protocol. */
  #endHook({ run, at }: EventOfType<"hook.completed">): void {
    const index = this.#hooks.findIndex(({ hookId }) => hookId === run.id);
    const [started] = index < 0 ? [] : this.#hooks.splice(index, 1);
    if (started) this.#send("hook/completed", { turnId: started.turnId, run: toCompletedRun(started.run, run, at) });
  }

  #sendDelta({ turnId, itemId, of, text: delta, at }: EventOfType<"item.delta">): void {
    if (!this.#openItems.has(itemId)) this.#startItem(createTextItem(of, itemId, ""), at);
    if (of === "assistant") this.#send("item/agentMessage/delta", { turnId, itemId, delta });
    else this.#send("item/reasoning/summaryTextDelta", { turnId, itemId, delta, summaryIndex: 0 });
  }

  #startItem(item: WireItem, startedAtMs: number): void {
    this.#openItems.set(item.id, item);
    this.#send("item/started", { turnId: this.#turn?.id, item, startedAtMs });
  }

  #completeItem(item: WireItem, completedAtMs: number): void {
    if (!this.#openItems.has(item.id)) this.#startItem(item, completedAtMs);
    this.#openItems.delete(item.id);
    this.#send("item/completed", { turnId: this.#turn?.id, item, completedAtMs });
  }

  /** Completes the open items with empty text, since the text of an interrupted stream is not in history. */
  #dropOpenItems(at: number): void {
    for (const item of this.#openItems.values()) this.#completeItem(item, at);
  }

  #sendStatus(): void {
    this.#send("thread/status/changed", { status: this.status });
  }

  #send(method: string, params: object): void {
    this.#server.client.notify(this.info.id, { method, params: { threadId: this.info.id, ...params } });
  }
}
