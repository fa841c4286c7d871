import { Socket } from "node:net";
import { runDaemon } from "../../engine/gateway/daemon.ts";
import { refreshAdoption } from "../../engine/install/refresh-adoption.ts";
import { HookcellError } from "../../system/errors.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  usage: "resident SOCKET",
  description: "The gateway daemon. The launcher starts it, with its first event on stdin.",
  maxArgs: 1,
  options: { idle: { value: "SECONDS", help: "Exit after SECONDS without an event. Default: 900" } },
  async run({ args: [name], flags: { idle = "900" } }) {
    if (!name) throw new HookcellError("usage", "Only the launcher starts this.", "See: hookcell install --help");
    const abortController = new AbortController();
    process.once("SIGTERM", () => abortController.abort());
    // Importing `node:process` creates `process.stdin`, which throws EEXIST while another socket reads descriptor 0.
    void process.stdin;
    const firstConnection = new Socket({ fd: 0, readable: true, writable: true });
    // A changed flag invalidates the code cache of the built-in modules that the first event loads.
    firstConnection.once("close", tuneV8);
    await runDaemon({
      name,
      initialSocket: firstConnection,
      env: process.env,
      idleMs: Number(idle) * 1000,
      signal: abortController.signal,
      refreshAdoption,
    });
    return 0;
  },
});

/**
 * An event calls few functions often enough to repay V8's optimizing compilers, whose threads take a tenth of the daemon's
 * CPU time. With these thresholds, only long loops are optimized, such as the index of a large project.
 */
function tuneV8(): void {
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  setFlagsFromString("--invocation-count-for-maglev=20000 --invocation-count-for-turbofan=100000");
  // Concurrent hooks would grow the young generation, which then holds 30 MB more and is no faster.
  setFlagsFromString("--semi-space-growth-factor=1");
}
