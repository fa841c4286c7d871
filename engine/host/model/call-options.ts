import type { ProviderData } from "../../../extensions/api/index.ts";
import type { Model } from "../state/model.ts";
import type { ThreadState } from "../state/thread-state.ts";
import { normalizeCallIds, removeReasoning } from "./adapt-prompt.ts";
import { adaptTool } from "./adapt-tool.ts";
import { attachImages } from "./attach-images.ts";
import { PROVIDERS } from "./providers.ts";
import type { Request } from "./request.ts";
import { getModelCapabilities, identifyModel } from "./resolve.ts";

export type CallOptions = Parameters<Model["doStream"]>[0];

/** Converts `request` to the arguments of `doStream`, within the capabilities of the thread's model. */
export function buildCallOptions(
  thread: ThreadState,
  model: Model,
  { kind, system, prompt, images = [], tools, options }: Request,
): CallOptions {
  const { provider, name: modelName } = identifyModel(thread.dependencies.model ?? thread.host.options.model);
  // A `Model` object from another package, such as Azure's or Vertex's, also reads these providers' options.
  const providerOptions: ProviderData = {};
  for (const { getDefaultOptions } of PROVIDERS.values()) {
    Object.assign(providerOptions, getDefaultOptions({ modelName, threadId: thread.info.id }));
  }
  for (const [name, overrides] of Object.entries(options.providerOptions ?? {})) {
    providerOptions[name] = { ...providerOptions[name], ...overrides };
  }
  const strict = provider?.strictTools;
  const toolFields = { type: "function", ...(strict !== undefined && { strict }) } as const;
  const messages = attachImages(removeReasoning(prompt, thread.history.discardedReasoningEnd), images, model);
  const schema = kind === "sampling" ? thread.dependencies.answerSchema : undefined;
  const isSchemaEnforced = schema !== undefined && getModelCapabilities(thread).structuredOutput;
  return {
    ...(isSchemaEnforced && { responseFormat: { type: "json", schema } }),
    prompt: [
      { role: "system", content: schema && !isSchemaEnforced ? describeAnswer(system, schema) : system },
      ...(provider?.restrictsCallIds ? normalizeCallIds(messages) : messages),
    ],
    tools: tools.map((tool) => ({ ...toolFields, ...adaptTool(tool, provider?.argumentNamePattern) })),
    maxOutputTokens: resolveOutputLimit(thread, options.maxOutputTokens),
    temperature: options.temperature,
    headers: options.headers,
    providerOptions,
  };
}

function describeAnswer(system: string, schema: object): string {
  return `${system}\n\nAnswer only with JSON that matches this JSON Schema: ${JSON.stringify(schema)}`;
}

/** Sends no limit unless one is required or configured, because some servers count it against the rate limit. */
function resolveOutputLimit(thread: ThreadState, requestedLimit: number | undefined): number | undefined {
  const { model: sessionModel, modelCapabilities } = thread.host.options;
  const model = thread.dependencies.model ?? sessionModel;
  const { provider, name, isKnown } = identifyModel(model);
  const isConfigured = model === sessionModel && modelCapabilities?.maxOutputTokens !== undefined;
  const limit = getModelCapabilities(thread).maxOutputTokens;
  if (requestedLimit !== undefined) return Math.min(requestedLimit, isKnown || isConfigured ? Number(limit) : Infinity);
  if (isConfigured) return limit;
  if (!provider?.requiresOutputLimit) return undefined;
  if (!isKnown && !thread.dependencies.parent) {
    thread.warnOnce(
      `The output limit of "${name}" is unknown, so replies are limited to ${limit} tokens. Set --max-output-tokens.`,
    );
  }
  return limit;
}
