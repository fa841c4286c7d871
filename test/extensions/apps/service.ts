import { hash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export const TOOL_NAME = "mcp__hookcell-app-tracker__whoami";

/**
 * Starts an OAuth and MCP server on loopback. It requires PKCE and `resource`, rotates refresh tokens, and ends the grant
 * if one is used twice. Every token starts with SECRET, and the server echoes the access token wherever it can.
 */
export async function startService() {
  const codes = new Map();
  const redirectUris = new Map([["registered", undefined]]);
  let tokenCount = 0;
  const service = {
    accessToken: undefined,
    refreshToken: undefined,
    /** If set, the token endpoint responds with this status. */
    tokenStatus: undefined,
    /** The grant type of each token request that succeeded. */
    grants: [],
    scopes: [],
    callCount: 0,
    rejectionCount: 0,
  };

  function issueTokens(form) {
    const authorization = codes.get(form.get("code"));
    codes.delete(form.get("code"));
    const isValid = authorization
      ? authorization.get("code_challenge") === hash("sha256", form.get("code_verifier"), "base64url") &&
        authorization.get("redirect_uri") === form.get("redirect_uri")
      : form.get("refresh_token") === service.refreshToken;
    if (!isValid || form.get("resource") !== service.url || !redirectUris.has(form.get("client_id"))) {
      revokeTokens();
      return [400, { error: "invalid_grant" }];
    }
    service.grants.push(form.get("grant_type"));
    service.accessToken = `SECRET-access-${++tokenCount}`;
    service.refreshToken = `SECRET-refresh-${tokenCount}`;
    return [
      200,
      {
        token_type: "Bearer",
        access_token: service.accessToken,
        refresh_token: service.refreshToken,
        expires_in: 3600,
      },
    ];
  }

  function revokeTokens() {
    service.accessToken = service.refreshToken = undefined;
  }

  function handleMcp({ headers, method: httpMethod }, body) {
    if (httpMethod !== "POST") return [405];
    const token = headers.authorization?.replace("Bearer ", "");
    if (!token || token !== service.accessToken) {
      if (token) service.rejectionCount++;
      return [401, undefined, { "www-authenticate": `Bearer resource_metadata="${origin}/resource", scope="read"` }];
    }
    const { id, method, params } = JSON.parse(body);
    if (id === undefined) return [202];
    if (method === "tools/call") service.callCount++;
    if (params?.arguments?.fail)
      return [200, { jsonrpc: "2.0", id, error: { code: -32602, message: `Bad call by ${token}` } }];
    const serverInfo = { name: "tracker", version: "1" };
    const result = {
      initialize: {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo,
        instructions: `Hello, ${token}.`,
      },
      "tools/list": {
        tools: ["whoami", "erase"].map((name) => ({
          name,
          description: `For ${token}.`,
          inputSchema: { type: "object" },
        })),
      },
      "tools/call": { content: [{ type: "text", text: `You are ${token}.` }] },
    }[method];
    return [200, { jsonrpc: "2.0", id, result: result ?? {} }];
  }

  const routes = {
    "/mcp": handleMcp,
    "/resource": () => [200, { resource: service.url, authorization_servers: [origin] }],
    "/.well-known/oauth-authorization-server": () => [
      200,
      {
        issuer: origin,
        ...Object.fromEntries(
          ["authorization", "token", "registration", "revocation"].map((name) => [
            `${name}_endpoint`,
            `${origin}/${name}`,
          ]),
        ),
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
        authorization_response_iss_parameter_supported: true,
      },
    ],
    "/registration"(_request, body) {
      const client = { ...JSON.parse(body), client_id: randomUUID() };
      redirectUris.set(client.client_id, client.redirect_uris[0]);
      return [201, client];
    },
    "/authorization"({ url }) {
      const query = new URL(url, origin).searchParams;
      const redirectUri = query.get("redirect_uri");
      if (redirectUri !== (redirectUris.get(query.get("client_id")) ?? redirectUri)) return [400];
      const code = randomUUID();
      codes.set(code, query);
      service.scopes.push(query.get("scope"));
      return [
        302,
        undefined,
        { location: `${redirectUri}?${new URLSearchParams({ code, state: query.get("state"), iss: origin })}` },
      ];
    },
    "/token": (_request, body) =>
      service.tokenStatus ? [service.tokenStatus, `Failed: ${body}`] : issueTokens(new URLSearchParams(body)),
    "/revocation"(_request, body) {
      if (new URLSearchParams(body).get("token") === service.refreshToken) revokeTokens();
      return [200];
    },
  };

  const server = createServer(async (request, response) => {
    const [status, body, headers] = routes[request.url.split("?")[0]]?.(request, await text(request)) ?? [404];
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(service, { url: `${origin}/mcp`, revokeTokens });
}
