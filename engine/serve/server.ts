import { HookcellError } from "../../system/errors.ts";
import type { HostEvent, Session, SessionOptions, Thread } from "../host/index.ts";
import { askApproval, canAskClient } from "./approvals.ts";
import type { Client } from "./client.ts";
import { clientInstructions } from "./instructions.ts";
import { ThreadNotifier } from "./notifications.ts";
import type { Methods, Notification } from "./rpc.ts";
import type { Access } from "./settings.ts";

export interface ServerOptions {
  /** Must pass `options` to the session, and register `options.extensions` in addition to any others. */
  createSession(options: Required<Pick<SessionOptions, "approve" | "canApprove" | "extensions">>): Session;
  /** The `PROVIDER/NAME` that is reported to clients. */
  model: string;
  /** The session's working directory. */
  cwd: string;
  /** The state directory, where threads are stored. */
  state: string;
  addons?: readonly ((session: Session) => Addon)[];
}

/** The methods and notifications that an extension adds to the protocol. */
export interface Addon {
  methods: Methods;
  toNotification(event: HostEvent): Notification | undefined;
}

/** State shared by the method handlers. */
export class Server {
  readonly client: Client;
  readonly options: ServerOptions;
  readonly session: Session;
  readonly addons: readonly Addon[];
  /** The notifier of each open thread, including subagents, keyed by thread id. */
  readonly notifiers = new Map<string, ThreadNotifier>();
  /** The access settings of each open main thread, keyed by thread id. */
  readonly access = new Map<string, Access>();
  initialized = false;

  constructor(client: Client, options: ServerOptions) {
    this.client = client;
    this.options = options;
    this.session = options.createSession({
      approve: (request, signal) => askApproval(this, request, signal),
      canApprove: (threadId) => canAskClient(this, threadId),
      extensions: [clientInstructions],
    });
    this.addons = options.addons?.map((addon) => addon(this.session)) ?? [];
    this.session.subscribe((event) => this.#relayEvent(event));
  }

  /** Returns the open main thread `id`, or throws `thread-not-open`. */
  getOpenThread(id: string): Thread {
    const thread = this.session.thread(id);
    if (thread) return thread;
    throw new HookcellError("thread-not-open", `Thread ${id} is not open.`, "Send thread/resume first.");
  }

  #relayEvent(event: HostEvent): void {
    const { client, notifiers } = this;
    const { threadId } = event;
    if (event.type === "thread.opened" && event.thread.kind !== "internal") {
      // The client gets a new thread's id from the response, so notifications are buffered until that is sent.
      if (event.thread.kind === "main") client.bufferNotifications(event.thread.id);
      notifiers.set(event.thread.id, new ThreadNotifier(this, event));
    }
    const notifier = threadId === null ? undefined : notifiers.get(threadId);
    if (event.type === "warning" || event.type === "notice") client.warn(notifier ? threadId : null, event.message);
    notifier?.apply(event);
    for (const addon of this.addons) {
      const notification = addon.toNotification(event);
      if (notification) client.notify(threadId, notification);
    }
    if (event.type === "thread.closed" && threadId) for (const map of [notifiers, this.access]) map.delete(threadId);
  }
}
