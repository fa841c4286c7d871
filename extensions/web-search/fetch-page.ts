import { getErrorMessage } from "../../system/errors.ts";
import { HookcellError } from "../api/index.ts";
import { readBody, sendGetRequest } from "./http.ts";
import type { Settings } from "./settings.ts";
import { createAddressGuard, parseWebUrl } from "./url-policy.ts";

export interface Page {
  /** The URL after redirects. */
  url: URL;
  contentType: string;
  body: Buffer;
}

const MAX_REDIRECTS = 5;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const ACCEPT = "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5";

/** `settings.fetch_timeout` covers every redirect, and the body. */
export async function fetchPage(url: URL, settings: Settings, callSignal: AbortSignal): Promise<Page> {
  const { allow_private, fetch_timeout } = settings;
  const timeoutSignal = AbortSignal.timeout(Math.ceil(fetch_timeout * 1000));
  try {
    return await followRedirects(url, allow_private, AbortSignal.any([callSignal, timeoutSignal]));
  } catch (error) {
    if (error instanceof HookcellError) throw error;
    if (timeoutSignal.aborted)
      throw new HookcellError("fetch-timeout", `${url.host} exceeded fetch_timeout (${fetch_timeout} s).`, "");
    throw new HookcellError("fetch-failed", `The request to ${url.host} failed: ${getErrorMessage(error)}`, "");
  }
}

async function followRedirects(firstUrl: URL, privateHosts: readonly string[], signal: AbortSignal): Promise<Page> {
  let url = firstUrl;
  for (let redirectCount = 0; redirectCount <= MAX_REDIRECTS; redirectCount++) {
    const lookup = createAddressGuard(url, privateHosts);
    // Hooks and the user have checked only the host of `firstUrl`.
    if (url.host !== firstUrl.host)
      throw new HookcellError(
        "fetch-redirected",
        `The page redirects to another host.`,
        `To follow, fetch ${url.href}`,
      );
    const response = await sendGetRequest(url, { signal, lookup, accept: ACCEPT });
    const { statusCode = 0, headers } = response;
    if (statusCode >= 200 && statusCode < 300)
      return { url, contentType: headers["content-type"] ?? "", body: await readBody(response) };
    response.destroy();
    if (!REDIRECT_STATUSES.includes(statusCode) || !headers.location)
      throw new HookcellError("fetch-failed", `${url.host} responded with HTTP ${statusCode}.`, "");
    url = parseWebUrl(headers.location, url);
  }
  throw new HookcellError("fetch-failed", `${firstUrl.host} redirected more than ${MAX_REDIRECTS} times.`, "");
}
