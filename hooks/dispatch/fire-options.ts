import type { Agent } from "../../schemas/dialects.ts";
import type { EventName } from "../../schemas/events.ts";
import type { Run, Source, Verdict } from "../../schemas/verdict.ts";

export interface FireOptions {
  /** Aborting kills the hooks, and `fire` rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Whether the user can be prompted. If `false`, `ask` becomes `block`. Default: `true`. */
  canAsk?: boolean | undefined;
  /**
   * The agent whose tool names and input formats the payload uses. Default: `host`, or else the agent detected from the
   * payload.
   */
  dialect?: Agent | undefined;
  /** The hooks' working directory, used only if inside the project. Default: the payload's `cwd`. */
  cwd?: string | undefined;
  onStart?:
    | ((hook: {
        id: string;
        event: EventName;
        source: Source;
        file: string;
        command: string;
        statusMessage?: string;
      }) => void)
    | undefined;
  onRun?: ((run: Run) => void) | undefined;
  /** Called as each async hook ends, with its run, context and messages. The outcome is always `proceed`. */
  onAsync?: ((verdict: Verdict) => void) | undefined;
}
