import type { LookupAddress } from "node:dns";
import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { isIP, type LookupFunction } from "node:net";
import type { FailureCause } from "../../../schemas/verdict.ts";
import { createCheckedLookup } from "../../../system/checked-lookup.ts";
import { getErrorMessage } from "../../../system/errors.ts";
import { isLoopbackAddress, isLoopbackHost, isPrivateAddress } from "../../../system/local-address.ts";
import type { RequestPlan } from "./plan.ts";
import { getSecureContext } from "./secure-context.ts";

export type HttpResult = { kind: "succeeded"; body: string } | { kind: "failed"; cause: FailureCause; detail: string };

/** Posts `body` once, and follows no redirect. `timeoutMs` covers the whole exchange. */
export async function sendRequest(
  plan: RequestPlan,
  body: Buffer,
  { timeoutMs, outputBytes }: { timeoutMs: number; outputBytes: number },
  signal: AbortSignal | undefined,
): Promise<HttpResult> {
  const { url, headers, proxyVariables } = plan;
  const hostname = url.hostname.replace(/^\[|\]$/g, "");
  if (isIP(hostname) && isPrivateAddress(hostname))
    return createFailure(
      "not-started",
      `${url.host} is a private or link-local address, which no http hook may reach.`,
    );

  const isLoopback = isLoopbackHost(url.hostname);
  const proxyEnv = isLoopback ? undefined : proxyVariables;
  const [transport, agent] =
    url.protocol === "https:"
      ? [https, new https.Agent({ proxyEnv, secureContext: getSecureContext(plan.authoritiesFile) })]
      : [http, new http.Agent({ proxyEnv })];
  const timeoutSignal = AbortSignal.timeout(Math.ceil(timeoutMs));
  try {
    const request = transport.request(url, {
      method: "POST",
      headers,
      agent,
      lookup: createLookup(hostname, isLoopback || plan.allowsLoopbackAlias),
      signal: AbortSignal.any(signal ? [signal, timeoutSignal] : [timeoutSignal]),
    });
    // An error after the response has started also rejects `readResponse`.
    request.on("error", () => {});
    const [response] = await once(request.end(body), "response");
    return await readResponse(response, url, outputBytes);
  } catch (error) {
    if (signal?.aborted) return createFailure("cancelled", "Hook cancelled.");
    if (timeoutSignal.aborted)
      return createFailure(
        "timeout",
        `${url.host} did not respond in ${timeoutMs / 1000} s. Increase "timeout" to allow more time.`,
      );
    const cause = error instanceof AggregateError ? error.errors[0] : error;
    return createFailure("not-started", `The request to ${url.host} failed: ${getErrorMessage(cause)}.`);
  } finally {
    agent.destroy();
  }
}

async function readResponse(response: IncomingMessage, { host }: URL, outputBytes: number): Promise<HttpResult> {
  const { statusCode = 0 } = response;
  if (statusCode < 200 || statusCode > 299) return createFailure("exit", `${host} responded with HTTP ${statusCode}.`);
  const chunks: Buffer[] = [];
  let byteCount = 0;
  for await (const chunk of response) {
    byteCount += chunk.length;
    if (byteCount > outputBytes)
      return createFailure("overflow", `The response of ${host} exceeded limits.output_bytes (${outputBytes} bytes).`);
    chunks.push(chunk);
  }
  return { kind: "succeeded", body: Buffer.concat(chunks).toString() };
}

/** Checks the addresses of `hookHostname` at connection time. Any other name is that of the user's proxy. */
function createLookup(hookHostname: string, allowsLoopback: boolean): LookupFunction {
  const isBlocked = ({ address }: LookupAddress): boolean =>
    isPrivateAddress(address) || (!allowsLoopback && isLoopbackAddress(address));
  return createCheckedLookup((addresses, hostname) => {
    const blocked = hostname === hookHostname ? addresses.find(isBlocked) : undefined;
    return blocked ? new Error(`it resolves to ${blocked.address}, which this hook may not reach`) : addresses;
  });
}

function createFailure(cause: FailureCause, detail: string): HttpResult {
  return { kind: "failed", cause, detail };
}
