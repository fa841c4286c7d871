import type { Agent } from "../../../schemas/dialects.ts";
import { SETUPS } from "../harness/setups.ts";
import type { Phase } from "./phases.ts";

/** Runs many turns in one process of the agent, since its start takes longer than a turn. */
export interface Client {
  runTurn(prompt: string, phase: Phase): Promise<unknown>;
  close(): Promise<unknown>;
}

export const CLIENT_FACTORIES: Record<Agent, (harness) => Promise<Client>> = {
  async codex(harness) {
    const { callMethod, readUntil, close } = connectJsonLines(harness, ["codex", "app-server"]);
    await callMethod("initialize", { clientInfo: { name: "test", version: "1" } });
    const { thread } = await callMethod("thread/start", {});
    return {
      async runTurn(text, { needsPermission }) {
        const approvalPolicy = needsPermission ? "untrusted" : "never";
        await callMethod("turn/start", { threadId: thread.id, approvalPolicy, input: [{ type: "text", text }] });
        await readUntil(({ method }) => method === "turn/completed");
      },
      close,
    };
  },

  async claude(harness) {
    const argv = SETUPS.claude.getHeadlessArgv("--input-format=stream-json");
    const { sendMessage, readUntil, close } = connectJsonLines(harness, argv);
    return {
      runTurn(content) {
        sendMessage({ type: "user", message: { role: "user", content } });
        return readUntil(({ type }) => type === "result");
      },
      close,
    };
  },

  async gemini(harness) {
    const argv = ["gemini", "--acp", "-m", "gemini-2.5-flash", "--approval-mode", "yolo"];
    const { callMethod, close } = connectJsonLines(harness, argv);
    await callMethod("initialize", { protocolVersion: 1, clientCapabilities: {} });
    let session: { sessionId: string } | undefined;
    return {
      async runTurn(text, { isToolCall, hasHistoryInPayload }) {
        // With --acp, Gemini CLI runs no BeforeTool or AfterTool hooks.
        if (isToolCall) return harness.run(SETUPS.gemini.getHeadlessArgv(text));
        if (!session || hasHistoryInPayload)
          session = await callMethod("session/new", { cwd: harness.project, mcpServers: [] });
        return callMethod("session/prompt", { sessionId: session.sessionId, prompt: [{ type: "text", text }] });
      },
      close,
    };
  },

  copilot: (harness) => connectAcpClient(harness, ["copilot", "--acp", "--allow-all-tools", "--no-auto-update"]),

  qwen: (harness) =>
    connectAcpClient(harness, ["qwen", "--acp", "--auth-type", "openai"], ({ needsPermission }) =>
      needsPermission ? "default" : "yolo",
    ),
};

/** Opens one session of the Agent Client Protocol. `getModeId` selects the approval mode of a phase. */
async function connectAcpClient(harness, argv: string[], getModeId?: (phase: Phase) => string): Promise<Client> {
  const { callMethod, close } = connectJsonLines(harness, argv);
  await callMethod("initialize", { protocolVersion: 1, clientCapabilities: {} });
  const { sessionId } = await callMethod("session/new", { cwd: harness.project, mcpServers: [] });
  return {
    async runTurn(text, phase) {
      if (getModeId) await callMethod("session/set_mode", { sessionId, modeId: getModeId(phase) });
      return callMethod("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
    },
    close,
  };
}

/** Records Codex's own approval of each declared hook, without which it skips the hook. */
export async function trustCodexHooks(harness): Promise<void> {
  const { callMethod, close } = connectJsonLines(harness, ["codex", "app-server"]);
  await callMethod("initialize", { clientInfo: { name: "test", version: "1" } });
  const [{ hooks }] = (await callMethod("hooks/list", {})).data;
  const edits = hooks.map(({ key, currentHash }) => ({
    keyPath: `hooks.state.${JSON.stringify(key)}.trusted_hash`,
    value: currentHash,
    mergeStrategy: "replace",
  }));
  await callMethod("config/batchWrite", { edits });
  await close();
}

function connectJsonLines(harness, argv: string[]) {
  const child = harness.spawn(argv);
  const lines = child[Symbol.asyncIterator]();
  let requestCount = 0;
  const sendMessage = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);

  async function readUntil(predicate) {
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const message = line.value.startsWith("{") ? JSON.parse(line.value) : {};
      if (predicate(message)) return message;
      if (message.method?.endsWith("/requestApproval"))
        sendMessage({ id: message.id, result: { decision: "decline" } });
      if (message.method === "session/request_permission")
        sendMessage({ jsonrpc: "2.0", id: message.id, result: { outcome: { outcome: "cancelled" } } });
    }
    throw new Error(`${argv[0]} exited before the expected message: ${(await child).all.slice(-2000)}`);
  }

  async function callMethod(method, params) {
    const id = `request-${requestCount++}`;
    sendMessage({ jsonrpc: "2.0", id, method, params });
    const { result, error } = await readUntil((message) => message.id === id);
    if (error) throw new Error(`${method} failed in ${argv[0]}: ${JSON.stringify(error)}`);
    return result;
  }

  async function close() {
    child.kill();
    await Array.fromAsync(lines);
  }

  return { sendMessage, readUntil, callMethod, close };
}
