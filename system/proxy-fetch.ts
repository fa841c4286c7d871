import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { HookcellError } from "./errors.ts";
import { isLoopbackHost } from "./local-address.ts";
import type { Environment } from "./paths.ts";

const BODILESS_STATUSES = [204, 205, 304];

/**
 * Like `fetch`, but obeys `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` in `env`, except for loopback hosts. Node's own
 * proxy support for `fetch` is global to the process. A request that may use a proxy follows no redirect.
 */
export async function fetchThroughProxy(
  env: Environment,
  ...[input, init]: Parameters<typeof fetch>
): Promise<Response> {
  const url = new URL(input instanceof Request ? input.url : input);
  const scheme = url.protocol.slice(0, -1);
  const variable = [`${scheme}_proxy`, `${scheme.toUpperCase()}_PROXY`].find((name) => env[name]);
  if (!variable || isLoopbackHost(url.hostname)) return fetch(input, init);

  const proxyEnv = { [variable]: parseProxyUrl(variable, env), no_proxy: env.no_proxy || env.NO_PROXY };
  const transport = await (scheme === "https" ? import("node:https") : import("node:http"));
  const request = new Request(input, init);
  const body = await request.bytes();
  const outgoing = transport.request(url, {
    method: request.method,
    // Some servers reject a request without the `user-agent` that `fetch` sends.
    headers: { "user-agent": "node", ...Object.fromEntries(request.headers) },
    agent: new transport.Agent({ proxyEnv }),
    signal: init?.signal ?? request.signal,
  });
  // An error after the response has started also fails the response's body.
  outgoing.on("error", () => {}).end(body);
  const [incoming] = (await once(outgoing, "response")) as [IncomingMessage];
  const { statusCode: status = 0, headersDistinct } = incoming;
  const headers = Object.entries(headersDistinct).flatMap(([name, values = []]) =>
    values.map((value): [string, string] => [name, value]),
  );
  if (!BODILESS_STATUSES.includes(status)) return new Response(ReadableStream.from(incoming), { status, headers });
  incoming.resume();
  return new Response(null, { status, headers });
}

/** Accepts `HOST:PORT`, as curl does. Node would ignore an unsupported value, and connect directly. */
function parseProxyUrl(variable: string, env: Environment): string {
  const value = env[variable]?.trim() ?? "";
  const url = URL.parse(value.includes("://") ? value : `http://${value}`);
  if (url && /^https?:$/.test(url.protocol)) return url.href;
  // The value is not quoted, since it may contain a password.
  throw new HookcellError("bad-proxy", `${variable} is not an http or https URL.`, `Correct or unset ${variable}.`);
}
