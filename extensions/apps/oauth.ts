import { type FetchLike, OAuthError, type OAuthTokens, refreshAuthorization } from "@modelcontextprotocol/client";
import { getErrorCode } from "../../system/errors.ts";
import type { Environment } from "../../system/paths.ts";
import { fetchThroughProxy } from "../../system/proxy-fetch.ts";
import { HookcellError } from "../api/index.ts";
import type { StoredLogin } from "./store.ts";

const REQUEST_TIMEOUT_MS = 20_000;

/** The errors of RFC 6749 after which the same refresh token can never succeed. */
const PERMANENT_ERRORS = [
  "invalid_grant",
  "invalid_client",
  "unauthorized_client",
  "unsupported_grant_type",
  "invalid_scope",
];

/** A redirect would forward a request's body, with its code or token, so only GET requests follow one. */
export function createOAuthFetch(env: Environment): FetchLike {
  return (url, init) =>
    fetchThroughProxy(env, url, {
      ...init,
      ...(init?.body && { redirect: "manual" }),
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    });
}

/** Resolves to `undefined` if only a new login can help. Rejects if a later attempt may succeed. */
export async function renewTokens(
  { client, discovery, tokens }: StoredLogin,
  env: Environment,
): Promise<OAuthTokens | undefined> {
  if (!tokens.refresh_token) return undefined;
  const { authorizationServerUrl, authorizationServerMetadata: metadata, resourceMetadata } = discovery;
  try {
    return await refreshAuthorization(authorizationServerUrl, {
      ...(metadata && { metadata }),
      ...(resourceMetadata && { resource: resourceMetadata.resource }),
      clientInformation: client,
      refreshToken: tokens.refresh_token,
      fetchFn: createOAuthFetch(env),
    });
  } catch (error) {
    if (error instanceof OAuthError && PERMANENT_ERRORS.includes(error.code)) return undefined;
    // The model reads this message, and the server's own may quote the token.
    const reason = (error instanceof Error && getErrorCode(error.cause)) || "no valid response";
    throw new HookcellError("mcp-unavailable", `Its authorization server did not renew the token (${reason}).`, "");
  }
}

/** Resolves to whether the server confirmed the revocation (RFC 7009). Revoking a refresh token ends the whole grant. */
export async function revokeTokens({ client, discovery, tokens }: StoredLogin, env: Environment): Promise<boolean> {
  const metadata = discovery.authorizationServerMetadata;
  const endpoint = metadata && "revocation_endpoint" in metadata && URL.parse(String(metadata.revocation_endpoint));
  // The SDK has checked that the token endpoint is secure.
  if (!endpoint || (endpoint.protocol !== "https:" && endpoint.origin !== URL.parse(metadata.token_endpoint)?.origin))
    return false;
  const body = new URLSearchParams({
    token: tokens.refresh_token ?? tokens.access_token,
    client_id: client.client_id,
    ...(client.client_secret && { client_secret: client.client_secret }),
  });
  return createOAuthFetch(env)(endpoint, { method: "POST", body }).then(
    ({ ok }) => ok,
    () => false,
  );
}
