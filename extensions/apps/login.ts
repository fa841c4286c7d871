import { randomUUID } from "node:crypto";
import {
  auth,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientProvider,
  type OAuthTokens,
} from "@modelcontextprotocol/client";
import pTimeout from "p-timeout";
import { getErrorCode, getErrorMessage } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import type { Environment } from "../../system/paths.ts";
import { HookcellError } from "../api/index.ts";
import { listenForCallback } from "./callback.ts";
import type { LoginOptions } from "./login-options.ts";
import { createOAuthFetch } from "./oauth.ts";
import type { App, Login } from "./store.ts";

interface Authorization {
  login: Login;
  tokens: OAuthTokens;
}

const LOGIN_TIMEOUT_MINUTES = 5;

/** Runs the SDK's authorization code flow. Stores nothing, so a failed login leaves an earlier one intact. */
export async function authorizeApp(app: App, env: Environment, options: LoginOptions): Promise<Authorization> {
  try {
    return await runAuthorizationFlow(app, createOAuthFetch(env), options);
  } catch (error) {
    const reason = [getErrorMessage(error), error instanceof Error && getErrorCode(error.cause)]
      .filter(Boolean)
      .join(": ");
    throw new HookcellError("app-login-failed", `The login to "${app.name}" failed: ${escapeLine(reason, 500)}`, "");
  }
}

async function runAuthorizationFlow(
  app: App,
  fetchFn: FetchLike,
  { onAuthorizationUrl, signal }: LoginOptions,
): Promise<Authorization> {
  const state = randomUUID();
  using callback = await listenForCallback(app.callback_port ?? 0, state);
  let client: Login["client"] | undefined = app.client_id === undefined ? undefined : { client_id: app.client_id };
  let discovery: Login["discovery"] | undefined;
  let tokens: OAuthTokens | undefined;
  let codeVerifier = "";
  const provider: OAuthClientProvider = {
    redirectUrl: callback.url,
    clientMetadata: { client_name: "hookcell", redirect_uris: [callback.url], token_endpoint_auth_method: "none" },
    // The SDK's default logger writes to the console.
    sdkLogger: {},
    state: () => state,
    clientInformation: () => client,
    saveClientInformation(value) {
      client = value;
    },
    discoveryState: () => discovery,
    saveDiscoveryState(value) {
      discovery = value;
    },
    codeVerifier: () => codeVerifier,
    saveCodeVerifier(value) {
      codeVerifier = value;
    },
    tokens: () => undefined,
    saveTokens(value) {
      tokens = value;
    },
    redirectToAuthorization(url) {
      if (!/^https?:$/.test(url.protocol)) throw new Error(`The authorization URL has the scheme ${url.protocol}`);
      onAuthorizationUrl(url.href);
    },
  };

  const challenge = await requestChallenge(app.url, fetchFn);
  const scope = app.scopes?.join(" ") ?? challenge.scope;
  const options = {
    serverUrl: app.url,
    fetchFn,
    ...(scope && { scope }),
    ...(challenge.resourceMetadataUrl && { resourceMetadataUrl: challenge.resourceMetadataUrl }),
  };
  await auth(provider, options);
  const query = await pTimeout(callback.query, {
    milliseconds: LOGIN_TIMEOUT_MINUTES * 60_000,
    message: `It was not completed within ${LOGIN_TIMEOUT_MINUTES} minutes.`,
    ...(signal && { signal }),
  });
  const [authorizationCode, iss] = [query.get("code"), query.get("iss")];
  if (!authorizationCode) throw new Error(`The server answered "${query.get("error") ?? "no code"}".`);
  await auth(provider, { ...options, authorizationCode, ...(iss !== null && { iss }) });
  if (!client || !discovery || !tokens) throw new Error("The server issued no token.");
  return { login: { name: app.name, url: app.url, client, discovery }, tokens };
}

/** A server names its metadata and scopes in its response to a request without a token. */
async function requestChallenge(
  url: string,
  fetchFn: FetchLike,
): Promise<ReturnType<typeof extractWWWAuthenticateParams>> {
  const response = await fetchFn(url, {
    method: "POST",
    headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }),
  });
  await response.body?.cancel();
  return extractWWWAuthenticateParams(response);
}
