import type { FlatDefinition } from "../discovery/flat-definition.ts";
import type { SourceFile } from "./sources.ts";

export interface FileChange {
  path: string;
  kind: "added" | "removed" | "changed";
  /** Unified diff lines, without the header. Empty for a binary file or a mode-only change. */
  lines: string[];
}

/**
 * Diffs the approved version of a hook (`before`) against the current one (`after`): the declaration first, then the
 * files.
 */
export async function diffVersions(
  before: { definition: FlatDefinition; files: readonly SourceFile[] },
  after: { definition: FlatDefinition; files: readonly SourceFile[] },
): Promise<FileChange[]> {
  const { structuredPatch } = await import("diff");
  const indexByPath = ({ definition, files }: typeof before): Map<string, SourceFile> => {
    const text = `${JSON.stringify(definition, null, 2)}\n`;
    return new Map([{ path: "its declaration", text, hash: text }, ...files].map((file) => [file.path, file]));
  };
  const [previous, current] = [indexByPath(before), indexByPath(after)];

  return [...new Set([...current.keys(), ...previous.keys()])].flatMap((path): FileChange[] => {
    const [from, to] = [previous.get(path), current.get(path)];
    if (from?.hash === to?.hash) return [];
    const patch = structuredPatch(path, path, from?.text ?? "", to?.text ?? "", "", "", { context: 3, timeout: 2000 });
    const lines =
      patch?.hunks.flatMap((hunk) => [`@@ -${hunk.oldStart} +${hunk.newStart} @@`, ...hunk.lines]) ??
      (to?.text ?? "").split("\n").map((line) => `+${line}`);
    return [{ path, kind: !from ? "added" : to ? "changed" : "removed", lines }];
  });
}
