import { readlinkSync } from "node:fs";
import { readPayload } from "../../agents/event.ts";
import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { formatFailure, formatFailureReason } from "../../engine/gateway/failure.ts";
import { openGateway } from "../../engine/gateway/gateway.ts";
import { loadManagedConfig } from "../../hooks/discovery/managed-config.ts";
import { AGENTS, parseEventName } from "../../schemas/dialects.ts";
import { HookcellError } from "../../system/errors.ts";
import { defineCommand, parseAgentName } from "../command.ts";
import { printError, printLine } from "../terminal.ts";

export default defineCommand({
  usage: "hook",
  description: "Reads one event on stdin, runs its hooks, and prints the response in the agent's format.",
  options: { host: { value: "AGENT", help: `The agent that is calling: ${AGENTS.join(", ")}` } },
  async run({ flags }) {
    if (!flags.host) throw new HookcellError("usage", "--host is required.", "See: hookcell hook --help");
    const agent = parseAgentName(flags.host);
    const gateway = openGateway({ isPersistent: false });
    let firstChunk: Buffer | undefined;
    async function* readStdinChunks(): AsyncIterable<Buffer> {
      for await (const chunk of process.stdin) {
        firstChunk ??= chunk;
        yield chunk;
      }
    }

    try {
      const { policy } = loadManagedConfig(["hookcell"], resolveUserDirectories(process.env));
      const input = await readPayload(readStdinChunks(), policy.settings["limits.payload_bytes"]);
      printLine(
        await gateway.handleEvent({ agent, cwd: getWorkingDirectory(), key: "", getEnv: () => process.env }, input),
      );
      return 0;
    } catch (error) {
      // `firstChunk` names the event even if the payload is truncated or oversized. An unknown event may be blocking: exit 2.
      const eventName = /"hook_event_name"\s*:\s*"(\w+)"/.exec(String(firstChunk))?.[1] ?? "";
      const isValidEvent = parseEventName(eventName) !== undefined;
      if (isValidEvent) printLine(formatFailure(agent, eventName, {}, error));
      else printError(formatFailureReason(error));
      return isValidEvent ? 0 : 2;
    } finally {
      await gateway.close();
    }
  },
});

/** `process.cwd()` throws if the directory has been deleted. */
function getWorkingDirectory(): string {
  try {
    return process.cwd();
  } catch {
    return readlinkSync("/proc/self/cwd");
  }
}
