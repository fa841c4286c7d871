import type { HostEvent } from "../../engine/host/index.ts";
import type { ApprovalRequest } from "../../extensions/api/index.ts";
import { describeEvent, describeRequest, type Line } from "./describe.ts";

/** Attributes output to subagents by name, since the lines of concurrent subagents interleave. */
export class ThreadLabels {
  /** The line prefix of each open child thread, keyed by thread id. */
  readonly #prefixes = new Map<string | null, string>();
  /** The subagent name of each `Agent` call that has no result yet, keyed by item id. */
  readonly #callNames = new Map<string | null, string | undefined>();
  /** The open threads of `askModel`. Its caller reports a failure, which is not a failure of the user's turn. */
  readonly #internalThreadIds = new Set<string | null>();

  /** Returns the lines to display for `event`. Must be called for every event, in order. */
  describeEvent(event: HostEvent): Line[] {
    if (event.type === "thread.opened" && event.thread.parentId) {
      const { id, name, parentId, kind } = event.thread;
      if (kind === "internal") this.#internalThreadIds.add(id);
      this.#prefixes.set(id, name ? `  [${name}] ` : (this.#prefixes.get(parentId) ?? "  "));
    }
    if (event.type === "thread.closed") {
      this.#prefixes.delete(event.threadId);
      this.#internalThreadIds.delete(event.threadId);
    }
    if (event.type === "turn.ended" && this.#internalThreadIds.has(event.threadId)) return [];
    if (event.type === "subagent.started" && event.itemId) this.#callNames.set(event.itemId, event.thread.name);
    const lines = [...this.#describeResultHeading(event), ...describeEvent(event)];
    return lines.map(({ style, text }) => ({ style, text: this.#addPrefix(event.threadId, text) }));
  }

  describeRequest(request: ApprovalRequest): string {
    return this.#addPrefix(request.threadId, describeRequest(request));
  }

  #describeResultHeading(event: HostEvent): Line[] {
    if (event.type !== "item.completed") return [];
    const name = this.#callNames.get(event.item.id);
    this.#callNames.delete(event.item.id);
    return name ? [{ style: "cyan", text: `● Result of ${name}` }] : [];
  }

  #addPrefix(threadId: string | null, text: string): string {
    const prefix = this.#prefixes.get(threadId) ?? "";
    return prefix + text.replaceAll("\n", `\n${prefix}`);
  }
}
