import { HookcellError } from "../../../system/errors.ts";
import type { Environment } from "../../../system/paths.ts";
import { fetchThroughProxy } from "../../../system/proxy-fetch.ts";
import { ModelFailure } from "./failure.ts";
import type { Connection, Provider } from "./providers.ts";

/** `keys` maps the variable that supplied the credential to its value. `model` names the model in error messages. */
export function resolveConnection(
  model: string,
  provider: Provider,
  baseUrl: string | undefined,
  env: Environment,
): { connection: Connection; keys: Record<string, string> } {
  const { keyVariable, tokenVariable, defaultUrl } = provider;
  const baseURL = resolveBaseUrl(model, provider, baseUrl, env);
  const isPublicApi = defaultUrl !== undefined && new URL(baseURL).host === new URL(defaultUrl).host;
  const variable = tokenVariable && !isPublicApi && env[tokenVariable]?.trim() ? tokenVariable : keyVariable;
  const key = env[variable]?.trim() ?? "";
  if (!key && defaultUrl) throw new ModelFailure("auth", `${model} needs a key. Set ${keyVariable}.`);
  if (/[^ -~]/.test(key)) {
    throw new ModelFailure(
      "auth",
      `${variable} contains a control or non-ASCII character, such as a line break. Set it to the API key only.`,
    );
  }
  const credential = variable === keyVariable ? { apiKey: key } : { authToken: key };
  return { connection: { baseURL, ...credential, fetch: createFetch(env) }, keys: { [variable]: key } };
}

/** An invalid URL is an error: a fallback to `provider.defaultUrl` would send a gateway's key to the public API. */
export function resolveBaseUrl(
  model: string,
  provider: Provider,
  baseUrl: string | undefined,
  env: Environment,
): string {
  const variable = baseUrl === undefined ? provider.urlVariables.find((name) => env[name]?.trim()) : undefined;
  const url = variable ? env[variable]?.trim() : (baseUrl ?? provider.defaultUrl);
  if (url?.includes("@") && /^([a-z]+:\/\/)?[^/]*@/i.test(url)) {
    const hint = `Remove them from the URL, and set the API key in ${provider.keyVariable}.`;
    throw new HookcellError("bad-base-url", `${variable ?? "The model's base URL"} contains credentials.`, hint);
  }
  if (!url || !/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    const problem = url ? `"${url}" is not an http or https URL.` : `${model} needs the server's address.`;
    const hint = variable
      ? `Correct or unset ${variable}.`
      : "Pass a base URL, such as --base-url http://localhost:11434/v1.";
    throw new HookcellError("bad-base-url", problem, hint);
  }
  const suffix = (variable && provider.urlSuffix) ?? "";
  const trimmedUrl = url.replace(/\/+$/, "");
  return trimmedUrl.endsWith(suffix) ? trimmedUrl : trimmedUrl + suffix;
}

/** Follows no redirect, because `fetch` would forward the prompt and an `x-api-key` header to any origin. */
function createFetch(env: Environment): typeof fetch {
  return async (input, init) => {
    const response = await fetchThroughProxy(env, input, { ...init, redirect: "manual" });
    if (response.status < 300 || response.status >= 400) return response;
    await response.body?.cancel();
    const location = response.headers.get("location")?.split("?")[0];
    throw new ModelFailure(
      "invalid-request",
      `The model's server redirects to ${location} (status ${response.status}). Use the final address as the base URL.`,
    );
  };
}
