import type { XSchema, XStatic } from "typebox/schema";
import type { Tool, ToolResult } from "../../../extensions/api/index.ts";
import { expandPath } from "../../../system/paths.ts";
import type { Turn } from "../state/turn.ts";
import { AGENT } from "./agent.ts";
import { BASH } from "./bash.ts";
import { withFileLock } from "./file-lock.ts";
import { EDIT, READ, WRITE } from "./files.ts";
import type { BoundTool, CallContext } from "./snapshot.ts";

/** Unlike an extension's tool, a built-in is awaited even after cancellation, so that no process outlives the turn. */
export interface Builtin<Input = Record<string, unknown>> extends Omit<Tool<Input>, "run"> {
  run(input: Input, turn: Turn, context: CallContext): Promise<string | ToolResult>;
  isConcurrent?: boolean;
  /** Formats `output` as the `tool_response` of the Claude Code tool with the same name, which hooks parse. */
  formatResponse(output: string, input: Input): object;
}

export type BuiltinWithSchema<Schema extends XSchema> = Builtin<XStatic<Schema>>;

const FILE_TOOLS = new Set<unknown>([READ, WRITE, EDIT]);

export function bindBuiltinTools(turn: Turn): BoundTool[] {
  const { info, host } = turn.thread;
  // The cast is safe: each tool's input is validated against its schema. Subagents have no `Agent` tool, which bounds
  // the depth.
  const tools = [BASH, READ, WRITE, EDIT, ...(info.parentId ? [] : [AGENT])] as Builtin[];
  return tools.map(
    (tool): BoundTool => ({
      tool: turn.readOnly ? { ...tool, approval: undefined } : tool,
      source: "builtin",
      isConcurrent: tool.isConcurrent,
      run({ input }, context) {
        if (!FILE_TOOLS.has(tool)) return tool.run(input, turn, context);
        return withFileLock(String(input.file_path), () => {
          turn.signal.throwIfAborted();
          return tool.run(input, turn, context);
        });
      },
      formatResponse: (output, input) => tool.formatResponse(String(output), input),
      normalizeInput: (input) =>
        typeof input.file_path === "string"
          ? { ...input, file_path: expandPath(input.file_path, host.directories.home, info.cwd) }
          : input,
    }),
  );
}
