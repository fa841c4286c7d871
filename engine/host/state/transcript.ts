import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Item } from "../../../extensions/api/index.ts";

/** The file at a hook's `transcript_path`: a copy of history in Claude Code's transcript format, which hooks parse. */
export class Transcript {
  readonly #path: string;
  #writtenCount: number | undefined;

  constructor(directory: string) {
    this.#path = join(directory, "transcript.jsonl");
  }

  /** Appends the unwritten `items` and returns the file's path. Called only when a hook is about to run. */
  update(items: readonly Item[]): string {
    if (this.#writtenCount === items.length) return this.#path;
    const lines = items.slice(this.#writtenCount).flatMap(toTranscriptLines);
    const flag = this.#writtenCount === undefined ? "w" : "a";
    writeFileSync(this.#path, lines.map((line) => `${JSON.stringify(line)}\n`).join(""), { flag, mode: 0o600 });
    this.#writtenCount = items.length;
    return this.#path;
  }

  delete(): void {
    rmSync(this.#path, { force: true });
  }
}

function toTranscriptLines(item: Item): object[] {
  const createLine = (role: string, content: unknown): object => ({
    type: role,
    message: { id: item.id, role, content },
  });
  switch (item.type) {
    case "user":
      return [createLine("user", item.text)];
    case "context":
      return [{ ...createLine("user", item.text), isMeta: true }];
    case "compaction":
      return [{ type: "summary", summary: item.text }];
    case "reasoning":
      return [];
    case "assistant":
      return [createLine("assistant", [{ type: "text", text: item.text }])];
    case "tool": {
      const { callId, name, input, output, outcome } = item;
      return [
        createLine("assistant", [{ type: "tool_use", id: callId, name, input }]),
        createLine("user", [
          { type: "tool_result", tool_use_id: callId, content: output, is_error: outcome !== "completed" },
        ]),
      ];
    }
  }
}
