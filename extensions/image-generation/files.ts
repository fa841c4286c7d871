import { resolve } from "node:path";
import type { ImageModelV4File } from "@ai-sdk/provider";
import type { ErrorCode } from "../../system/error-codes.ts";
import { IMAGE_FORMAT_NAMES, readImageInfo } from "../../system/image.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { type ExecOptions, HookcellError, type ThreadInfo, type Threads } from "../api/index.ts";

/** Reads and writes in the workspace sandbox, so that the tool has the same file access as `Read` and `Write`. */
export class WorkspaceFiles {
  readonly #threads: Threads;
  readonly #thread: ThreadInfo;
  readonly #signal: AbortSignal;

  constructor(threads: Threads, thread: ThreadInfo, signal: AbortSignal) {
    this.#threads = threads;
    this.#thread = thread;
    this.#signal = signal;
  }

  async readImage(path: string): Promise<ImageModelV4File> {
    const script = '[ -f "$1" ] || { echo "it is not a file that the sandbox shows" >&2; exit 1; }; base64 "$1"';
    const absolutePath = resolve(this.#thread.cwd, path);
    const data = Buffer.from(await this.#runScript(script, absolutePath, { signal: this.#signal }), "base64");
    const info = await readImageInfo(data);
    if (!info) throw new HookcellError("image-invalid", `${path} is not a ${IMAGE_FORMAT_NAMES} image.`, "");
    return { type: "file", mediaType: info.mediaType, data };
  }

  async prepareDirectory(path: string): Promise<void> {
    // A write to the sandbox's private HOME or /tmp would succeed, but the user would not see the file.
    if (!isWithin(resolveRealPath(path), this.#thread.project)) {
      const hint = "Change output_directory in [extensions.image-generation].";
      throw new HookcellError("image-not-saved", `${path} is outside the workspace.`, hint);
    }
    const script = 'mkdir -p "$1" && { [ -w "$1" ] || { echo "it is read-only" >&2; exit 1; }; }';
    await this.#runScript(script, path, { write: true, signal: this.#signal });
  }

  /** Fails if `path` exists. Takes no `signal`, since cancellation would leave the file truncated. */
  async createFile(path: string, content: Buffer): Promise<void> {
    await this.#runScript('set -C; base64 -d > "$1"', path, { write: true, stdin: content.toString("base64") });
  }

  async #runScript(script: string, path: string, options: ExecOptions): Promise<string> {
    const command = `set -- ${quoteShellWord(path)}; ${script}`;
    const result = await this.#threads.exec(this.#thread.id, command, { ...options, timeoutMs: 30_000 });
    if (result.kind === "exited" && result.code === 0) return result.stdout;
    const reason = "why" in result ? result.why : result.kind === "exited" ? result.stderr.trim() : result.kind;
    const [code, action]: [ErrorCode, string] = options.write
      ? ["image-not-saved", "write"]
      : ["image-invalid", "read"];
    throw new HookcellError(code, `Cannot ${action} ${path}: ${reason}`, "");
  }
}
