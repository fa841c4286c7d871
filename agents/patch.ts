import { resolve } from "node:path";

/** An Edit or Write tool call in Claude Code's format. */
export interface FileCall {
  tool: "Edit" | "Write";
  input: Record<string, unknown>;
}

const FILE_HEADER_PATTERN = /^\s*\*\*\* (Add File|Update File|Delete File|Move to):(.*)$/s;

/**
 * Returns one call for each file in the Codex `patch`. A deletion is an empty Write; a move has a call for each path.
 */
export function parsePatchCalls(patch: string, cwd: string): FileCall[] {
  const files: { action: string; path: string; lines: string[] }[] = [];
  for (const line of patch.split(/\r?\n/)) {
    const [, action, path] = FILE_HEADER_PATTERN.exec(line) ?? [];
    if (action && path) files.push({ action, path: resolve(cwd, path.trim()), lines: [] });
    else files.at(-1)?.lines.push(line);
  }
  return files.map(({ action, path, lines }): FileCall => {
    const selectLines = (sign: string): string[] =>
      lines.filter((line) => line[0] === sign || line[0] === " ").map((line) => line.slice(1));
    if (action === "Add File" || action === "Delete File") {
      return {
        tool: "Write",
        input: {
          file_path: path,
          content: selectLines("+")
            .map((line) => `${line}\n`)
            .join(""),
        },
      };
    }
    return {
      tool: "Edit",
      input: {
        file_path: path,
        old_string: selectLines("-").join("\n"),
        new_string: selectLines("+").join("\n"),
        replace_all: false,
      },
    };
  });
}

export function isPatchText(text: string): boolean {
  return /^\s*\*\*\* Begin Patch/.test(text);
}

/** Returns the paths, as written, in the file headers of `text`: a Codex patch, or a shell command that contains one. */
export function listPatchPaths(text: string): string[] {
  if (!text.includes("*** Begin Patch")) return [];
  return text.split(/\r?\n/).flatMap((line) => FILE_HEADER_PATTERN.exec(line)?.[2]?.trim() || []);
}

/** Returns the Codex patch that is equivalent to the call. */
export function formatPatch({ tool, input }: FileCall): string {
  const prefixLines = (sign: string, text: unknown): string[] =>
    typeof text === "string" && text
      ? text
          .replace(/\n$/, "")
          .split("\n")
          .map((line) => sign + line)
      : [];
  const path = typeof input.file_path === "string" ? input.file_path : "";
  const body =
    tool === "Write"
      ? [`*** Add File: ${path}`, ...prefixLines("+", input.content)]
      : [
          `*** Update File: ${path}`,
          "@@",
          ...prefixLines("-", input.old_string),
          ...prefixLines("+", input.new_string),
        ];
  return ["*** Begin Patch", ...body, "*** End Patch", ""].join("\n");
}
