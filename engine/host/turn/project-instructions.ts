import { readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isProblem, readConfigFile } from "../../../system/config-file.ts";
import { getErrorMessage } from "../../../system/errors.ts";
import { isWithin, resolveRealPath } from "../../../system/paths.ts";
import { tryStat } from "../../../system/stat.ts";
import type { ThreadState } from "../state/thread-state.ts";
import { describeExitFailure, execInSandbox, OUTPUT_BYTES } from "../tools/workspace.ts";

const FILE_NAMES = ["AGENTS.override.md", "AGENTS.md"];
const DEFAULT_MAX_BYTES = 32 * 1024;

const PREAMBLE = `The instruction files below apply to their directories and all subdirectories. A later file overrides \
an earlier one, and the user's messages override all of them. Before you change files in a directory that is below or \
beside the one where commands start, read the AGENTS.md files on its path.`;

/**
 * Returns the paragraphs of the system prompt for the files that Codex reads: the user's own `AGENTS.md`, then one file
 * from each directory between the project's root and the thread's `cwd`.
 */
export async function readProjectInstructions(thread: ThreadState, signal: AbortSignal): Promise<string[]> {
  const { project, cwd } = thread.info;
  const { maxBytes, fileNames } = readSettings(thread.host.directories.codex);
  const sections = readUserInstructions(thread);
  let remainingBytes = maxBytes;
  for (const directory of maxBytes > 0 ? listDirectories(project, cwd) : []) {
    for (const path of listFiles(directory, fileNames)) {
      const text = await readInSandbox(thread, path, remainingBytes + 4, signal);
      if (!text.trim()) continue;
      const bytes = Buffer.from(text);
      // With `stream`, the decoder omits a character that the limit splits.
      const keptText = new TextDecoder().decode(bytes.subarray(0, remainingBytes), { stream: true });
      if (keptText) sections.push(formatSection(path, keptText));
      if (bytes.length > remainingBytes) {
        thread.warnOnce(
          `${path} is truncated: a project's instruction files are limited to ${maxBytes} bytes in total.`,
        );
      }
      remainingBytes = Math.max(0, remainingBytes - bytes.length);
      break;
    }
  }
  return sections.length > 0 ? [PREAMBLE, ...sections] : [];
}

/** Reads only the user's config file, so that a project cannot name further files. */
function readSettings(userDirectory: string): { maxBytes: number; fileNames: string[] } {
  const [path] = listFiles(userDirectory, ["config.toml"]);
  const file = path === undefined ? undefined : readConfigFile(path, OUTPUT_BYTES);
  const config = file && !isProblem(file) ? file.data : {};
  const { project_doc_max_bytes: limit, project_doc_fallback_filenames: fallbacks } = config;
  const isValidLimit = typeof limit === "number" && Number.isInteger(limit) && limit >= 0;
  const fallbackNames = [fallbacks]
    .flat()
    .filter((name): name is string => typeof name === "string" && !name.includes("/"));
  return {
    maxBytes: isValidLimit ? Math.min(limit, OUTPUT_BYTES / 2) : DEFAULT_MAX_BYTES,
    fileNames: [...FILE_NAMES, ...fallbackNames],
  };
}

function readUserInstructions(thread: ThreadState): string[] {
  for (const path of listFiles(thread.host.directories.codex, FILE_NAMES)) {
    try {
      const text = readFileSync(path, "utf8");
      if (text.trim()) return [formatSection(path, text, "every project")];
    } catch (error) {
      thread.warnOnce(`${path} is ignored: ${getErrorMessage(error)}`);
    }
  }
  return [];
}

/** The sandbox hides secret files inside the project too, and a path that is replaced after the check cannot leave it. */
async function readInSandbox(
  thread: ThreadState,
  path: string,
  maxBytes: number,
  signal: AbortSignal,
): Promise<string> {
  let problem: string | undefined = "it is a link to a file outside the project.";
  if (isWithin(resolveRealPath(path), thread.info.project)) {
    const exit = await execInSandbox(thread, ["head", "-c", String(maxBytes), path], { signal, timeoutMs: 60_000 });
    const failure = describeExitFailure(exit);
    if (!failure) return exit.stdout;
    problem = exit.stderr.trim() || failure.text;
  }
  thread.warnOnce(`${path} is ignored: ${problem}`);
  return "";
}

function listDirectories(project: string, directory: string): string[] {
  const isBelowRoot = directory !== project && isWithin(directory, project);
  return isBelowRoot ? [...listDirectories(project, dirname(directory)), directory] : [directory];
}

function listFiles(directory: string, names: readonly string[]): string[] {
  return names.map((name) => join(directory, name)).filter((path) => tryStat(path, statSync)?.isFile());
}

function formatSection(path: string, text: string, scope = dirname(path)): string {
  return `# Instructions for ${scope}, from ${basename(path)}\n\n<instructions>\n${text.trim()}\n</instructions>`;
}
