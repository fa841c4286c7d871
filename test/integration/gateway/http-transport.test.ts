import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { createGatewayFixture, matchDenial } from "../../engine/gateway/installed-gateway.ts";
import { createHooksConfig, createTestEnvironment } from "../../support/environment.ts";
import { requireProgram } from "../../support/prerequisites.ts";

/** Only the test's proxy receives this name. It forwards every request to the test's server. */
const PROXIED_HOST = "guard.invalid";

async function listenOnLoopback(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

const sendRefusal = (request, response) =>
  response.end(JSON.stringify({ decision: "block", reason: `Refused at ${request.url}` }));

/** Starts an HTTPS server with a self-signed certificate, and a proxy that logs the target of each tunnel. */
async function startServers(context) {
  requireProgram(context, "openssl");
  const files = createTestEnvironment();
  const [keyPath, certificatePath] = ["key.pem", "certificate.pem"].map((name) => files.path(name));
  await execa("openssl", [
    ...["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test"],
    ...["-addext", `subjectAltName=IP:127.0.0.1,DNS:${PROXIED_HOST}`, "-keyout", keyPath, "-out", certificatePath],
  ]);
  const options = { key: files.read("key.pem"), cert: files.read("certificate.pem") };
  const port = await listenOnLoopback(https.createServer(options, sendRefusal));
  const tunnels = [];
  const proxy = http.createServer(sendRefusal).on("connect", (request, socket) => {
    tunnels.push(request.url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});
  });
  const proxyUrl = `http://127.0.0.1:${await listenOnLoopback(proxy)}`;
  const env = { NODE_EXTRA_CA_CERTS: certificatePath, HTTP_PROXY: proxyUrl, HTTPS_PROXY: proxyUrl };
  return { port, tunnels, env };
}

const createFixture = (url) =>
  createGatewayFixture({ ".claude/settings.json": createHooksConfig("PreToolUse", [{ type: "http", url }]) });

test("an HTTPS hook trusts the authority in the agent's environment, but not one that the project sets", async (context) => {
  const { port, tunnels, env } = await startServers(context);
  const fixture = await createFixture(`https://127.0.0.1:${port}/hook`);
  const certificateFailure = {
    hookSpecificOutput: { permissionDecision: "ask", permissionDecisionReason: expect.stringContaining("self-signed") },
  };
  expect(await fixture.sendBashCall("ls")).toMatchObject(certificateFailure);
  expect(await fixture.sendBashCall("ls", env)).toMatchObject(matchDenial("Refused at /hook"));
  expect(tunnels).toEqual([]);

  fixture.write({ ".claude/settings.local.json": { env } });
  expect(await fixture.sendBashCall("ls", env)).toMatchObject(certificateFailure);
});

test("an HTTPS hook is tunneled through the proxy, and its certificate is still verified", async (context) => {
  const { tunnels, env } = await startServers(context);
  const fixture = await createFixture(`https://${PROXIED_HOST}/hook`);
  expect(await fixture.sendBashCall("ls", env)).toMatchObject(matchDenial("Refused at /hook"));
  const response = await fixture.sendBashCall("ls", { HTTPS_PROXY: env.HTTPS_PROXY });
  expect(response.hookSpecificOutput.permissionDecisionReason).toContain("self-signed");
  expect(tunnels).toEqual([`${PROXIED_HOST}:443`, `${PROXIED_HOST}:443`]);
});

test("an HTTP hook is sent to the proxy with its absolute URL", async (context) => {
  const { env } = await startServers(context);
  const url = `http://${PROXIED_HOST}/hook`;
  const fixture = await createFixture(url);
  expect(await fixture.sendBashCall("ls", env)).toMatchObject(matchDenial(`Refused at ${url}`));
});
