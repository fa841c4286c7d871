import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { serve } from "../../engine/serve/index.ts";
import { defineCommand } from "../command.ts";
import { loadBuiltinExtensions } from "../extensions.ts";
import { createSessionFromFlags, SESSION_OPTIONS } from "../run/session.ts";
import { createGoalAddon } from "../serve/goals.ts";
import { createMcpAddon } from "../serve/mcp.ts";
import { createMemoriesAddon } from "../serve/memories.ts";
import { printJson } from "../terminal.ts";

export default defineCommand({
  usage: "serve",
  description:
    "Serves the agent host to a client of Codex's app-server protocol, as JSON-RPC lines on stdin and stdout.",
  options: SESSION_OPTIONS,
  async run({ flags }) {
    const builtinExtensions = await loadBuiltinExtensions();
    const server = serve({
      input: process.stdin,
      send: (message) => printJson(message, 0),
      createSession: ({ extensions = [], ...options }) =>
        createSessionFromFlags(flags, { ...options, extensions: [...builtinExtensions, ...extensions] }),
      model: flags.model ?? "",
      cwd: process.cwd(),
      state: resolveUserDirectories(process.env).state,
      addons: [createGoalAddon, createMcpAddon, createMemoriesAddon],
    });
    // The first signal lets running turns finish. A later signal interrupts them.
    let signalCount = 0;
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      process.on(signal, () => server.close(signalCount++ > 0 ? { graceMs: 0 } : {}));
    }
    // A stdout error means that the client disconnected. Destroying stdin starts a graceful shutdown.
    process.stdout.on("error", () => process.stdin.destroy());
    await server.closed.finally(() => process.stdin.destroy());
    return 0;
  },
});
