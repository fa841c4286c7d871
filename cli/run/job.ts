import type { Session, SessionOptions, Thread } from "../../engine/host/index.ts";

/** The work of one `hookcell run` invocation, shared by the headless and interactive front ends. */
export interface Job {
  createSession(options: SessionOptions): Session;
  openThread(session: Session): Promise<Thread>;
  /** Submits the prompt or goal from the command line, if any, to `thread`. */
  submitInput(session: Session, thread: Thread): Promise<unknown>;
  /** Called after `thread` settles. `turnsCompleted` is `false` if any turn of this run did not complete. */
  hasSucceeded(session: Session, thread: Thread, turnsCompleted: boolean): boolean | Promise<boolean>;
}
