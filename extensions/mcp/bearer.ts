import type { FetchLike } from "@modelcontextprotocol/client";

/** Returns a `fetch` that sends a bearer token. A server has not acted on a request that gets 401, so that is sent again. */
export function createBearerFetch(
  baseFetch: FetchLike,
  getToken: (rejectedToken?: string) => Promise<string>,
  onToken: (token: string) => void,
): FetchLike {
  return async (url, init) => {
    function sendRequest(token: string): Promise<Response> {
      onToken(token);
      const headers = new Headers(init?.headers);
      headers.set("authorization", `Bearer ${token}`);
      return baseFetch(url, { ...init, headers });
    }
    const token = await getToken();
    const response = await sendRequest(token);
    if (response.status !== 401) return response;
    await response.body?.cancel();
    return sendRequest(await getToken(token));
  };
}
