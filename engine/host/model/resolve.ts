import type { ProviderClient } from "../../../extensions/api/index.ts";
import { HookcellError } from "../../../system/errors.ts";
import type { SessionOptions } from "../state/api.ts";
import type { Host } from "../state/host.ts";
import type { Model, ModelCapabilities } from "../state/model.ts";
import type { ThreadState } from "../state/thread-state.ts";
import { UNKNOWN_MODEL } from "./capabilities.ts";
import { resolveBaseUrl, resolveConnection } from "./connection.ts";
import { ModelFailure } from "./failure.ts";
import { PROVIDERS, type Provider } from "./providers.ts";

export { KEY_VARIABLES } from "./providers.ts";

export function validateModel({ model, baseUrl, env = process.env, modelCapabilities }: SessionOptions): void {
  if (typeof model === "string") resolveBaseUrl(model, parseModel(model).provider, baseUrl, env);
  const limit = modelCapabilities?.maxOutputTokens;
  if (limit === undefined || (Number.isSafeInteger(limit) && limit > 0)) return;
  const message = `Expected modelCapabilities.maxOutputTokens to be a positive integer, got ${limit}.`;
  throw new HookcellError("bad-limit", message, "");
}

export function getModelName({ dependencies, host }: ThreadState): string {
  return identifyModel(dependencies.model ?? host.options.model).name;
}

/** Returns the table row of the thread's model, with the session's overrides if it is the session's model. */
export function getModelCapabilities({ dependencies, host }: ThreadState): ModelCapabilities {
  const { model: sessionModel, modelCapabilities: overrides = {} } = host.options;
  const model = dependencies.model ?? sessionModel;
  const { capabilities } = identifyModel(model);
  if (model !== sessionModel) return capabilities;
  return {
    contextWindow: host.limits.contextWindow,
    maxOutputTokens: overrides.maxOutputTokens ?? capabilities.maxOutputTokens,
    images: overrides.images ?? capabilities.images,
    structuredOutput: overrides.structuredOutput ?? capabilities.structuredOutput,
  };
}

/** `provider` is undefined for a `Model` object from another package. `isKnown` is whether a table lists the model. */
export function identifyModel(model: string | Model | undefined = ""): {
  provider: Provider | undefined;
  name: string;
  capabilities: ModelCapabilities;
  isKnown: boolean;
} {
  const name = typeof model === "string" ? model.slice(model.indexOf("/") + 1) : model.modelId;
  const provider = PROVIDERS.get((typeof model === "string" ? model : model.provider).split(/[/.]/, 1)[0] ?? "");
  const row = provider?.models.find(([pattern]) => pattern.test(name))?.[1];
  return { provider, name, capabilities: row ?? provider?.unknownModel ?? UNKNOWN_MODEL, isKnown: row !== undefined };
}

/** `keys` maps the provider's environment variable to the API key, and is empty if the model is a `Model` object. */
export async function resolveModel({
  dependencies,
  host,
}: ThreadState): Promise<{ model: Model; keys: Record<string, string> }> {
  const model = dependencies.model ?? host.options.model;
  if (model === undefined) throw new ModelFailure("invalid-request", "The session has no model.");
  if (typeof model !== "string") return { model, keys: {} };
  const { sdk, modelName, keys } = await connectProvider(host, model);
  return { model: sdk.languageModel(modelName), keys };
}

/** Creates a client for the provider of `model`, which is `PROVIDER/NAME`. Sends no request. */
export async function connectProvider(
  { options, env }: Host,
  model: string,
  baseUrl?: string,
): Promise<ProviderClient & { keys: Record<string, string> }> {
  const { provider, name: modelName } = parseModel(model);
  // `options.baseUrl` belongs to the session's provider, and must not receive another provider's API key.
  const isSameProvider = typeof options.model === "string" && parseModel(options.model).provider === provider;
  const sessionBaseUrl = isSameProvider ? options.baseUrl : undefined;
  const { connection, keys } = resolveConnection(model, provider, baseUrl ?? sessionBaseUrl, env);
  return {
    provider: model.slice(0, model.indexOf("/")),
    modelName,
    sdk: await provider.createSdk(connection),
    keys,
  };
}

function parseModel(model: string): { provider: Provider; name: string } {
  const [, prefix = "", name] = /^([^/]+)\/(.+)$/.exec(model) ?? [];
  const provider = PROVIDERS.get(prefix);
  if (provider && name) return { provider, name };
  const forms = [...PROVIDERS.keys()].map((providerName) => `${providerName}/NAME`);
  throw new HookcellError("bad-model", `"${model}" does not name a model.`, `Use ${forms.join(", ")}.`);
}
