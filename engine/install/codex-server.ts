import { basename } from "node:path";
import { createInterface } from "node:readline";
import { execa } from "execa";
import pTimeout from "p-timeout";
import { getAgentProcessDirectory } from "../../agents/process.ts";
import manifest from "../../package.json" with { type: "json" };
import { type CodexHooks, isCodexHooks, isCodexMessage } from "../../schemas/generated/codex-server.js";
import { parseWithSchema } from "../../schemas/validate.ts";
import { getErrorMessage, HookcellError } from "../../system/errors.ts";
import { type Environment, resolveRealPath } from "../../system/paths.ts";

export type CodexHook = CodexHooks["data"][number]["hooks"][number];

export interface CodexServer {
  /** Returns the hooks that Codex loads in `cwd` (by default, outside any project), and its warnings about their files. */
  listHooks(cwd?: string): Promise<{ hooks: CodexHook[]; warnings: string[] }>;
  /** Sets keys of the user's config.toml in one write. `null` removes a key. */
  writeConfig(values: ReadonlyMap<string, unknown>): Promise<void>;
}

const REQUEST_TIMEOUT_MS = 30_000;
const API_ERROR_HINT = "Check that `codex app-server` starts from this shell, and try again.";

/** Calls `callback` with a client of `codex app-server`. No thread is started, so no hook runs. */
export async function withCodexServer<T>(env: Environment, callback: (codex: CodexServer) => Promise<T>): Promise<T> {
  // `cwd` is outside any project, so that project settings do not apply.
  const child = execa(findCodexProgram(env), ["app-server"], {
    cwd: "/",
    env,
    extendEnv: false,
    reject: false,
    buffer: { stdout: false },
  });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const sendMessage = (message: object): unknown => child.stdin.write(`${JSON.stringify(message)}\n`);
  let lastId = 0;

  async function readResponse(id: number): Promise<unknown> {
    for (;;) {
      const line = await Promise.race([lines.next(), child.then(() => undefined)]);
      if (!line || line.done) {
        const { stderr, shortMessage } = await child;
        throw new Error(stderr?.trim().slice(-500) || shortMessage || "the process exited");
      }
      const message: unknown = line.value.startsWith("{") && JSON.parse(line.value);
      if (!isCodexMessage(message) || message.id !== id) continue;
      if (message.error) throw new Error(message.error.message);
      return message.result;
    }
  }

  async function sendRequest(method: string, params: object): Promise<unknown> {
    sendMessage({ id: ++lastId, method, params });
    try {
      return await pTimeout(readResponse(lastId), {
        milliseconds: REQUEST_TIMEOUT_MS,
        message: `no response within ${REQUEST_TIMEOUT_MS} ms`,
      });
    } catch (cause) {
      if (child.pid === undefined) {
        const message =
          "Codex runs only hooks that it has approved, and `codex` is not on the PATH to record the approval.";
        throw new HookcellError("codex-missing", message, "Put it on the PATH, and try again.", { cause });
      }
      throw new HookcellError("codex-api", `Codex failed on ${method}: ${getErrorMessage(cause)}.`, API_ERROR_HINT, {
        cause,
      });
    }
  }

  try {
    await sendRequest("initialize", { clientInfo: { name: manifest.name, version: manifest.version } });
    sendMessage({ method: "initialized" });
    return await callback({
      async listHooks(cwd = "/") {
        const result = await sendRequest("hooks/list", { cwds: [cwd] });
        const { data } = parseWithSchema(isCodexHooks, result, {
          code: "codex-api",
          subject: "Codex's hook list",
          hint: API_ERROR_HINT,
        });
        return { hooks: data.flatMap(({ hooks }) => hooks), warnings: data.flatMap(({ warnings }) => warnings) };
      },
      async writeConfig(values) {
        const edits = [...values].map(([keyPath, value]) => ({ keyPath, value, mergeStrategy: "replace" }));
        if (edits.length > 0) await sendRequest("config/batchWrite", { edits });
      },
    });
  } finally {
    child.stdin.end();
    child.kill();
    await child;
  }
}

/** Returns the `writeConfig` key of the hook state `key`. */
export function formatStateKeyPath(key: string): string {
  return `hooks.state.${JSON.stringify(key)}`;
}

/** In the gateway, the calling Codex may be an editor's or an app's, which is not on the PATH. */
function findCodexProgram(env: Environment): string {
  const directory = getAgentProcessDirectory(env);
  const program = directory && resolveRealPath(`${directory}/exe`);
  return program && /^codex[\w.-]*$/.test(basename(program)) ? program : "codex";
}
