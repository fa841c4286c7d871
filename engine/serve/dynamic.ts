import type { ToolDefinition, ToolResult } from "../../extensions/api/index.ts";
import { isToolCallResponse, type ThreadStartParams } from "../../schemas/generated/serve.js";
import { parseWithSchema } from "../../schemas/validate.ts";
import { HookcellError } from "../../system/errors.ts";
import type { DynamicCall } from "../host/index.ts";
import type { Server } from "./server.ts";

type Spec = NonNullable<ThreadStartParams["dynamicTools"]>[number];

/** Models and hooks identify a tool by a single name, so the namespace is prepended with this separator. */
const SEPARATOR = "--";

const BASE64_URL_PREFIX = /^data:[^,]*;base64,/i;

export function toToolDefinitions(specs: readonly Spec[]): ToolDefinition[] {
  return specs.flatMap(
    (spec) => spec.tools?.map((tool) => toToolDefinition(tool, spec.name)) ?? toToolDefinition(spec, null),
  );
}

export function splitName(name: string): { namespace: string | null; tool: string } {
  const separatorIndex = name.indexOf(SEPARATOR);
  if (separatorIndex < 0) return { namespace: null, tool: name };
  return { namespace: name.slice(0, separatorIndex), tool: name.slice(separatorIndex + SEPARATOR.length) };
}

/** Sends an authorized dynamic tool call to the client, and returns its result. */
export async function callClient({ client, notifiers }: Server, call: DynamicCall): Promise<ToolResult> {
  const { threadId, turnId, name, input, signal } = call;
  // Clients expect `callId` to be the id of the call's item.
  const callId = notifiers.get(threadId)?.call?.id;
  const params = { threadId, turnId, callId, ...splitName(name), arguments: input };
  const response = await client.sendRequest(threadId, { method: "item/tool/call", params }, signal);
  const invalid = { code: "bad-tool-result", subject: "The client's result", hint: "" } as const;
  const { success, contentItems } = parseWithSchema(isToolCallResponse, response, invalid);
  const lines: string[] = [];
  const images: string[] = [];
  for (const { type, text, imageUrl } of contentItems) {
    if (imageUrl && BASE64_URL_PREFIX.test(imageUrl)) images.push(imageUrl.replace(BASE64_URL_PREFIX, ""));
    else lines.push(text ?? `[${type} omitted: only text, and images in base64 data: URLs, are supported]`);
  }
  return { text: lines.join("\n"), images, errorCode: success ? undefined : "tool-failed" };
}

function toToolDefinition(
  { name: localName, description, inputSchema }: Spec,
  namespace: string | null,
): ToolDefinition {
  const name = namespace === null ? localName : `${namespace}${SEPARATOR}${localName}`;
  if (inputSchema && splitName(name).namespace === namespace) return { name, description, inputSchema };
  const validationError = inputSchema
    ? `"${SEPARATOR}" only separates a namespace from a name`
    : "it has no inputSchema";
  throw new HookcellError("bad-tool", `The dynamic tool "${name}" is refused: ${validationError}.`, "");
}
