import { type Awaitable, permits, type Tool, type ToolResult, type ToolSource } from "../../../extensions/api/index.ts";
import { callWithTimeout } from "../contributors/deadline.ts";
import { collectResults } from "../contributors/dispatch.ts";
import type { Step, Turn } from "../state/turn.ts";
import { bindBuiltinTools } from "./builtin.ts";
import { listDynamicTools, validateToolDefinition } from "./dynamic.ts";

type Input = Record<string, unknown>;

/** A tool bound to one step. */
export interface BoundTool {
  tool: Omit<Tool, "run">;
  source: ToolSource;
  run(call: Step & { callId: string; input: Input }, context: CallContext): Awaitable<string | ToolResult>;
  /** Whether consecutive calls to the tool in one step run at the same time. */
  isConcurrent?: boolean | undefined;
  /** Makes implicit values in `input` explicit, such as a relative path, so that hooks check the effective input. */
  normalizeInput?(input: Input): Input;
  /** Formats the tool's output or error as the `tool_response` for hooks. */
  formatResponse?(output: unknown, input: Input): unknown;
  /** The digest of a dynamic tool. */
  definition?: string;
  /** If set, the tool is hidden from the model, and calls are denied with this message. */
  refusal?: string | undefined;
}

export interface CallContext {
  /** The id of the call's history item. */
  itemId: string;
  /** Aborts when another call of the step ends the turn. An interrupt aborts `Turn.signal` instead. */
  stepSignal: AbortSignal;
}

export type Toolset = ReadonlyMap<string, BoundTool>;

const TOOL_TIMEOUT_MS = 600_000;

/** Returns the tools for `step`. Changes made during the model request take effect in the next step. */
export async function snapshotTools(turn: Turn, step: Step): Promise<Toolset> {
  const { thread, signal } = turn;
  const contributed = await collectResults(thread, "tools", step, signal);
  const candidates = [
    ...bindBuiltinTools(turn),
    ...listDynamicTools(thread).map(({ tool, definition }) => ({ ...bindTool(turn, tool, "dynamic"), definition })),
    ...contributed.flatMap(({ extension, answer }) => answer.map((tool) => bindTool(turn, tool, extension))),
  ];
  const tools = new Map<string, BoundTool>();
  for (const bound of candidates) {
    const { name, readOnly } = bound.tool;
    const owner = tools.get(name)?.source;
    const validationError = owner
      ? `"${owner}" already provides a tool with that name`
      : validateToolDefinition(bound.tool);
    if (validationError) {
      thread.warnOnce(`The tool "${name}" of "${bound.source}" is refused: ${validationError}.`);
      continue;
    }
    if (!permits(thread.record.toolPolicy, name)) bound.refusal = `This thread's tool policy does not allow ${name}.`;
    else if (turn.readOnly && !readOnly) bound.refusal = `${name} can change things, and this turn may only read.`;
    tools.set(name, bound);
  }
  return tools;
}

function bindTool(turn: Turn, tool: Tool, source: ToolSource): BoundTool {
  // Copied, so that the step keeps this handler even if the extension mutates `tool`.
  const { name, description, inputSchema, readOnly, run, approval, timeoutMs: deadlineMs = TOOL_TIMEOUT_MS } = tool;
  const settings = turn.thread.getExtensionSettings(source);
  return {
    tool: {
      name,
      description,
      inputSchema,
      readOnly,
      exactNumbers: tool.exactNumbers,
      approval: approval?.bind(tool),
    },
    source,
    run: (call) => callWithTimeout(run.bind(tool), { ...call, settings }, { deadlineMs, cancel: turn.signal }),
  };
}
