import { isSearxngResponse } from "../../schemas/generated/web-search.js";
import { getErrorMessage } from "../../system/errors.ts";
import { HookcellError } from "../api/index.ts";
import { readBody, sendGetRequest } from "./http.ts";
import type { SearchResult } from "./search-result.ts";

const MAX_EXCERPT_LENGTH = 500;

/** `instanceUrl` comes from the user's settings, so it may have a private address, and credentials. */
export async function searchWithSearxng(
  instanceUrl: string,
  query: string,
  signal: AbortSignal,
): Promise<SearchResult> {
  const url = URL.parse(instanceUrl);
  if (!url) throw new HookcellError("bad-settings", "searxng_url in [extensions.web-search] is not a valid URL.", "");
  url.pathname = url.pathname.replace(/(\/search)?\/?$/, "/search");
  url.searchParams.set("q", query);
  url.searchParams.set("format", "json");
  const body = await requestJson(url, signal).catch((error) => {
    throw new HookcellError("search-failed", `SearXNG at ${url.host} failed: ${getErrorMessage(error)}`, "");
  });
  if (!isSearxngResponse(body))
    throw new HookcellError("search-failed", `The response of ${url.host} is not a SearXNG result.`, "");
  const sources = body.results.flatMap(({ url, title, content }) =>
    url ? { url, title: title ?? "", excerpt: content?.slice(0, MAX_EXCERPT_LENGTH) ?? "" } : [],
  );
  const failedEngines = (body.unresponsive_engines ?? []).map((engine) => engine.join(": ")).join(", ");
  const hasFailed = sources.length === 0 && failedEngines;
  const failure = hasFailed ? `SearXNG has no results, and these engines failed: ${failedEngines}.` : undefined;
  return { answer: "", sources, failure };
}

async function requestJson(url: URL, signal: AbortSignal): Promise<unknown> {
  const response = await sendGetRequest(url, { signal, accept: "application/json" });
  if (response.statusCode === 200) return JSON.parse(String(await readBody(response)));
  response.destroy();
  const hint = response.statusCode === 403 ? ' Add "json" to search.formats in its settings.yml.' : "";
  throw new Error(`it responded with HTTP ${response.statusCode}.${hint}`);
}
