import {
  createSession,
  type HostEvent,
  type Session,
  type SessionOptions,
  type TurnEnd,
} from "../../engine/host/index.ts";
import { type Script, type ScriptedCall, type ScriptedModel, scriptedModel } from "../../engine/testing/index.ts";
import {
  type Contributors,
  defineExtension,
  type Extension,
  type Tool,
  type ToolItem,
} from "../../extensions/api/index.ts";
import type { ProbeFixture } from "./probe-fixture.ts";

/** Runs a real host session in `fixture` with a scripted model, and records every event in `events`. */
export class ProbeAgent {
  readonly session: Session;
  readonly model: ScriptedModel;
  readonly events: HostEvent[] = [];

  constructor(fixture: ProbeFixture, script: Script, options: SessionOptions = {}) {
    this.model = scriptedModel(script);
    this.session = createSession({
      model: this.model,
      cwd: fixture.project,
      env: fixture.env,
      hooks: { warm: false },
      onEvent: (event) => this.events.push(event),
      ...options,
    });
    fixture.cleanupCallbacks.push(() => this.session.close({ graceMs: 0 }));
  }

  /** Runs one turn on a new thread. */
  async runTurn(): Promise<TurnEnd> {
    return (await this.session.startThread()).run("Go.");
  }

  countEvents(type: HostEvent["type"]): number {
    return this.events.filter((event) => event.type === type).length;
  }

  get turnSources(): string[] {
    return this.events.flatMap((event) => (event.type === "turn.started" ? event.turn.source : []));
  }

  get toolCalls(): ToolItem[] {
    return this.events.flatMap((event) =>
      event.type === "item.completed" && event.item.type === "tool" ? event.item : [],
    );
  }

  /** Returns whether a single host warning or hook message contains all of `substrings`. */
  hasWarning(...substrings: string[]): boolean {
    return this.events
      .flatMap((event) =>
        event.type === "warning" ? event.message : event.type === "hook.verdict" ? event.messages : [],
      )
      .some((message) => substrings.every((substring) => message.includes(substring)));
  }

  /** Returns whether the last model request contains `text`. */
  lastRequestIncludes(text: string): boolean {
    return this.model.requests.at(-1)?.text.includes(text) ?? false;
  }
}

export function createExtension(
  name: string,
  contributors: Contributors,
  deadlines?: Extension["deadlines"],
): Extension {
  return defineExtension({ name, deadlines, setup: () => contributors });
}

export function createTool(name: string, run: Tool["run"] = () => "ok"): Tool {
  return { name, description: name, inputSchema: { type: "object" }, run };
}

export function createBashCall(command: string): ScriptedCall {
  return { tool: "Bash", input: { command } };
}

export function waitForever(): Promise<never> {
  return new Promise(() => {});
}
