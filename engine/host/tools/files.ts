import { HookcellError } from "../../../system/errors.ts";
import { describeImage, readImageInfo } from "../../../system/image.ts";
import { isWithin, resolveRealPath } from "../../../system/paths.ts";
import type { Turn } from "../state/turn.ts";
import type { BuiltinWithSchema } from "./builtin.ts";
import { describeExitFailure, execInSandbox } from "./workspace.ts";

// All file access runs in a sandboxed shell, so that no symlink or race condition can escape the sandbox.
// `file_path` is already absolute here, and equals the value that hooks received.

const file_path = { type: "string", minLength: 1 } as const;
const REQUIRE_FILE_SCRIPT = `[ -f "$1" ] || { echo "$1 is not a file that the sandbox shows." >&2; exit 1; }`;
const DEFAULT_LINE_LIMIT = 2000;

const readSchema = {
  type: "object",
  required: ["file_path"],
  properties: {
    file_path,
    offset: { type: "integer", minimum: 0, maximum: 1e9, description: "The first line, counting from 1." },
    limit: {
      type: "integer",
      minimum: 1,
      maximum: 1e9,
      description: `How many lines. Default: ${DEFAULT_LINE_LIMIT}.`,
    },
  },
} as const;

export const READ: BuiltinWithSchema<typeof readSchema> = {
  name: "Read",
  description: "Reads lines of a text file, or shows you a PNG, JPEG, GIF or WebP image.",
  inputSchema: readSchema,
  readOnly: true,
  formatResponse: (content, { file_path: filePath }) => ({ type: "text", file: { filePath, content } }),
  async run({ file_path, offset, limit = DEFAULT_LINE_LIMIT }, turn) {
    if (/\.(png|jpe?g|gif|webp)$/i.test(file_path)) {
      const bytes = await readFileBytes(turn, file_path);
      const info = await readImageInfo(bytes);
      if (info) return { text: `${file_path} (${describeImage(info)})`, images: [bytes] };
    }
    const firstLine = offset || 1;
    const nextLine = firstLine + limit;
    const text = await runFileScript(
      turn,
      `${REQUIRE_FILE_SCRIPT}; sed -n '${firstLine},${nextLine}p; ${nextLine}q' "$1"`,
      file_path,
    );
    if (!text && firstLine > 1) throw new HookcellError("past-end", `${file_path} ends before line ${firstLine}.`, "");
    if (text.includes("\0")) throw new HookcellError("not-text", `${file_path} is not a text file.`, "");
    const lines = text.split(/(?<=\n)/);
    if (lines.length <= limit) return text;
    return `${lines.slice(0, limit).join("")}[More follows, from offset ${nextLine}.]`;
  },
};

const writeSchema = {
  type: "object",
  required: ["file_path", "content"],
  properties: { file_path, content: { type: "string" } },
} as const;

export const WRITE: BuiltinWithSchema<typeof writeSchema> = {
  name: "Write",
  description: "Creates or replaces a file in the workspace, and the directories above it.",
  inputSchema: writeSchema,
  formatResponse: (message, { file_path: filePath, content }) => ({ filePath, content, message }),
  async run({ file_path, content }, turn) {
    return `Wrote ${file_path}.${await writeFile(turn, file_path, Buffer.from(content))}`;
  },
};

const editSchema = {
  type: "object",
  required: ["file_path", "old_string", "new_string"],
  properties: {
    file_path,
    old_string: { type: "string", minLength: 1 },
    new_string: { type: "string" },
    replace_all: { type: "boolean" },
  },
} as const;

export const EDIT: BuiltinWithSchema<typeof editSchema> = {
  name: "Edit",
  description: "Replaces exact text in a file. The text must occur once, unless replace_all is set.",
  inputSchema: editSchema,
  formatResponse: (message, { file_path: filePath, old_string: oldString, new_string: newString }) => ({
    filePath,
    oldString,
    newString,
    message,
  }),
  async run({ file_path, old_string, new_string, replace_all }, turn) {
    // latin1 maps each byte to one character, so bytes outside the match are preserved even if they are invalid UTF-8.
    const before = (await readFileBytes(turn, file_path)).toString("latin1");
    const crlf = before.includes("\r\n") && !/(?<!\r)\n/.test(before);
    const encodeLatin1 = (text: string): string =>
      Buffer.from(crlf ? text.replace(/\r?\n/g, "\r\n") : text).toString("latin1");
    const pieces = before.split(encodeLatin1(old_string));
    const matchCount = pieces.length - 1;
    if (matchCount === 0)
      throw new HookcellError("edit-no-match", `old_string is not in ${file_path}.`, "Read it again.");
    if (matchCount > 1 && !replace_all) {
      const hint = "Give more of the text around it, or set replace_all.";
      throw new HookcellError("edit-ambiguous", `old_string occurs ${matchCount} times in ${file_path}.`, hint);
    }
    const after = Buffer.from(pieces.join(encodeLatin1(new_string)), "latin1");
    try {
      return `Edited ${file_path}.${await writeFile(turn, file_path, after)}`;
    } catch (error) {
      // A full disk leaves the file truncated, and the model has no copy. The original content still fits.
      await writeFile(turn, file_path, Buffer.from(before, "latin1")).catch(() => {});
      throw error;
    }
  },
};

async function readFileBytes(turn: Turn, path: string): Promise<Buffer> {
  return Buffer.from(await runFileScript(turn, `${REQUIRE_FILE_SCRIPT}; base64 "$1"`, path), "base64");
}

/** Writes `content` to `path`. Returns a note for the model if the file is in the private /tmp, otherwise `""`. */
async function writeFile(turn: Turn, path: string, content: Buffer): Promise<string> {
  const { info, host, dependencies } = turn.thread;
  const resolvedPath = resolveRealPath(path);
  // The sandbox enforces confinement. This check stops a write to its private HOME from being reported as a success.
  if (
    !isWithin(resolvedPath, info.project) &&
    (!isWithin(resolvedPath, "/tmp") || isWithin(resolvedPath, host.directories.home))
  ) {
    const hint = "Only Bash can leave it, with the user's approval.";
    throw new HookcellError("outside-workspace", `${path} is outside the workspace.`, hint);
  }
  await runFileScript(turn, 'mkdir -p "$(dirname "$1")" && cat > "$1"', path, content);
  const isVisibleToUser =
    isWithin(resolvedPath, info.project) || dependencies.hooks.policy().settings.sandbox === "off";
  return isVisibleToUser ? "" : " That is in the sandbox's private /tmp, which the user does not see.";
}

async function runFileScript(turn: Turn, script: string, path: string, content?: Buffer): Promise<string> {
  const argv = ["sh", "-c", script, "sh", path];
  // A write gets no `signal`, since cancellation would leave the file truncated.
  const options = content ? { write: true, stdin: content } : { signal: turn.signal };
  const exit = await execInSandbox(turn.thread, argv, { ...options, cwd: turn.thread.info.project, timeoutMs: 30_000 });
  if (exit.kind === "overflow") {
    throw new HookcellError("overflow", `${path} is too large for this tool.`, "Work on a part of it, or use Bash.");
  }
  const failure = describeExitFailure(exit);
  if (!failure) return exit.stdout;
  throw Object.assign(new Error(failure.errorCode === "exit" ? exit.stderr.trim() : failure.text), {
    code: failure.errorCode,
  });
}
