import type { Message, StartResult, TurnRequest } from "../../../extensions/api/index.ts";
import type { TurnEnd } from "./events.ts";
import type { TurnInput } from "./turn.ts";

/** Decides which turn a thread runs next. `thread/schedule.ts` implements it. */
export interface TurnScheduler {
  /** Enables `threadIdle` calls. */
  open(resumed: boolean): void;
  /** Requests another round of `threadIdle` calls. */
  wake(): void;
  /** Calls `wake` at `time`. Each `owner` has one timer, which `null` cancels. */
  wakeAt(owner: string, time: number | null): void;
  /** Queues `message` for the next step, and starts a turn if the thread idles before the model has read it. */
  wakeModel(message: string): void;
  /** Keeps `settled` pending until the returned function is called or the thread closes. Turns still start. */
  holdUnsettled(): () => void;
  startIfIdle(source: string, request: TurnRequest): Promise<StartResult>;
  /** Resolves to the id of the turn, or to `null` if an extension queued `message`. */
  send(message: Message): Promise<string | null>;
  sendAndWait(message: Message): Promise<TurnEnd>;
  /** Runs a turn now, or rejects. */
  run(input: TurnInput): Promise<TurnEnd>;
  /** Resolves when no turn runs, no extension starts one, and no timer or hold is pending. */
  waitUntilSettled(): Promise<void>;
  /** Admits no more turns, and waits for the running one. */
  drain(): Promise<void>;
}
