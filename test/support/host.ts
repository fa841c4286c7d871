import { onTestFinished } from "vitest";
import { createSession } from "../../engine/host/index.ts";
import { scriptedModel } from "../../engine/testing/index.ts";
import { defineExtension, defineTool } from "../../extensions/api/index.ts";
import { createTestEnvironment } from "./environment.ts";

/**
 * Creates a session on a scripted model in a temporary project, closed when the test ends. `hooks` maps events to
 * commands or handlers, which run as trusted hooks. Pass another host's `fixture` to open a session on the same files.
 */
export function createTestHost(script = [], { hooks, fixture = createTestEnvironment(), ...options } = {}) {
  const model = scriptedModel(script);
  const events = [];
  if (hooks) {
    const toHandler = (definition) => ({
      type: "command",
      ...(typeof definition === "string" ? { command: definition } : definition),
    });
    const groups = Object.entries(hooks).map(([event, definition]) => [
      event,
      [{ hooks: [definition].flat().map(toHandler) }],
    ]);
    fixture.write({ "~/hooks/hooks.json": { hooks: Object.fromEntries(groups) } });
  }
  const session = createSession({
    model,
    cwd: fixture.project,
    env: fixture.env,
    hooks: { warm: false, configs: hooks && [fixture.path("~/hooks/hooks.json")] },
    onEvent: (event) => events.push(event),
    ...options,
  });
  onTestFinished(() => session.close({ graceMs: 0 }));
  const getEvents = (type) => events.filter((event) => event.type === type);
  return {
    ...fixture,
    fixture,
    session,
    model,
    events,
    getEvents,
    getWarnings: () => getEvents("warning").map(({ message }) => message),
    getToolCalls: () => getEvents("item.completed").flatMap(({ item }) => (item.type === "tool" ? item : [])),
    /** Starts a thread and runs one turn. */
    async run(prompt = "Go.", threadOptions = {}) {
      const thread = await session.startThread(threadOptions);
      return { thread, ...(await thread.run(prompt)) };
    },
  };
}

/** Creates an extension from a `contributors` object or a `setup` function. */
export function createExtension(name, contributors, rest = {}) {
  return defineExtension({
    name,
    setup: typeof contributors === "function" ? contributors : () => contributors,
    ...rest,
  });
}

export function createTool(name, run = () => "ok", rest = {}) {
  return defineTool({ name, description: name, inputSchema: { type: "object" }, run, ...rest });
}

/** Creates a promise that has its `resolve` function as a property. */
export function createDeferred() {
  const { promise, resolve } = Promise.withResolvers();
  return Object.assign(promise, { resolve });
}

export const waitForever = () => new Promise(() => {});

export const createBashCall = (command, rest = {}) => ({ tool: "Bash", input: { command, ...rest } });

/** Returns a hook command that prints `output` as JSON. */
export const createPrintCommand = (output) => `echo '${JSON.stringify(output)}'`;
