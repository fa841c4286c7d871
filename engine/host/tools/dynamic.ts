import type { Tool, ToolDefinition } from "../../../extensions/api/index.ts";
import { HookcellError, isRecord } from "../../../system/errors.ts";
import { sha256 } from "../../../system/hash.ts";
import type { HostEvent } from "../state/events.ts";
import type { ThreadState } from "../state/thread-state.ts";

/** Returns the tools that the embedding program implements, each with the digest that is stored with its calls. */
export function listDynamicTools({
  record,
  dependencies: { onDynamicCall, exactNumbers },
}: ThreadState): { tool: Tool; definition: string }[] {
  if (!onDynamicCall || record.isolated) return [];
  return record.dynamicTools.map(({ name, description, inputSchema }) => ({
    definition: computeToolDigest({ name, description, inputSchema }),
    tool: {
      name,
      description,
      inputSchema,
      exactNumbers,
      run: ({ thread, turn, callId, input, signal }) =>
        onDynamicCall({ threadId: thread.id, turnId: turn.id, callId, name, input, signal }),
    },
  }));
}

/** Returns the reason that providers would reject the definition, or `undefined` if it is valid. */
export function validateToolDefinition({ name, description, inputSchema }: ToolDefinition): string | undefined {
  if (typeof name !== "string" || !/^[\w-]{1,64}$/.test(name))
    return "its name must be 1 to 64 letters, digits, _ or -";
  if (typeof description !== "string") return "it has no description";
  return isRecord(inputSchema) ? undefined : "its inputSchema is not an object";
}

export function validateDynamicTools(tools: readonly ToolDefinition[]): void {
  const usedNames = new Set(["Bash", "Read", "Write", "Edit", "Agent"]);
  for (const tool of tools) {
    const validationError = usedNames.has(tool.name) ? "that name is taken" : validateToolDefinition(tool);
    if (validationError)
      throw new HookcellError("bad-tool", `The dynamic tool "${tool.name}" is refused: ${validationError}.`, "");
    usedNames.add(tool.name);
  }
}

/** Returns a copy of `events` with `unavailable` set on calls whose dynamic tool definition is not in `tools`. */
export function markUnavailable(events: readonly HostEvent[], tools: readonly ToolDefinition[]): HostEvent[] {
  const currentDigests = tools.map(computeToolDigest);
  return events.map((event) => {
    if (event.type !== "item.completed" || event.item.type !== "tool" || !event.item.definition) return event;
    const { unavailable: _, ...item } = event.item;
    return { ...event, item: currentDigests.includes(event.item.definition) ? item : { ...item, unavailable: true } };
  });
}

/** Queues context that lists the unavailable tools, since the model would otherwise imitate their earlier calls. */
export function reportUnavailableTools(thread: ThreadState): void {
  const names = thread.history
    .getVisibleItems()
    .flatMap((item) => (item.type === "tool" && item.unavailable ? item.name : []));
  if (names.length === 0) return;
  const text = `These tools have changed or gone since they were called above: ${[...new Set(names)].join(", ")}.`;
  thread.pendingContext.push({ source: "host", key: "unavailable tools", text });
}

function computeToolDigest({ name, description, inputSchema }: ToolDefinition): string {
  return sha256(JSON.stringify([name, description, inputSchema])).slice(0, 16);
}
