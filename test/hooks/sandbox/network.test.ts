import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { describe, expect, onTestFinished, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { createApprovedHookFixture, createProjectFixture } from "../../support/hooks.ts";

async function startServer(listenArgs = [0, "127.0.0.1"], tls?) {
  const requests = [];
  const handleRequest = (request, response) => {
    requests.push(request.url);
    response.end("reached");
  };
  const server = (tls ? createSecureServer(tls, handleRequest) : createServer(handleRequest)).listen(...listenArgs);
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { requests, port: server.address().port };
}

const collectStderr = async (fixture) => (await fixture.fire()).runs.map(({ stderr }) => stderr);

test("a loopback listener is reached only with the network grant", async () => {
  const { port, requests } = await startServer();
  const fixture = await createApprovedHookFixture(`curl -sS http://127.0.0.1:${port}/ >&2; true`);
  await fixture.fire();
  expect(requests).toEqual([]);
  await fixture.trust(["network"]);
  expect(await collectStderr(fixture)).toEqual(["reached"]);
});

test.for([[[]], [["network"]], [["network:localhost"]]])(
  "a unix socket in the project is unreachable with the grants %j",
  async ([grants]) => {
    const datagram = `import socket; socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)`;
    const fixture = await createApprovedHookFixture(
      [`curl -sS --noproxy '*' --unix-socket host.sock http://localhost/`, `python3 -c '${datagram}'`],
      { grants },
    );
    const { requests } = await startServer([fixture.path("host.sock")]);
    const { runs } = await fixture.fire();
    expect(requests).toEqual([]);
    expect(runs.map(({ exitCode }) => exitCode)).toEqual([7, 1]);
  },
);

test("a hook can listen on a socket of its own, and start children", async () => {
  const script = `const s = require("net").createServer().listen("/tmp/own.sock", () => { console.error(require("child_process").execSync("echo child") + ""); s.close(); })`;
  expect(await collectStderr(await createApprovedHookFixture({ command: "node", args: ["-e", script] }))).toEqual([
    "child",
  ]);
});

describe("network:HOST", () => {
  const commandBuilders = {
    curl: (url) => `curl -fsS ${url} >&2`,
    python: (url) =>
      `python3 -c 'import sys, urllib.request as u; print(u.urlopen("${url}").read().decode(), file=sys.stderr)'`,
    fetch: (url) => `node -e 'fetch("${url}").then((r) => r.text()).then(console.error)'`,
    get: (url) => `node -e 'require("${url.split(":")[0]}").get("${url}", (r) => r.pipe(process.stderr))'`,
  };
  const createClientCommands = (url) => Object.values(commandBuilders).map((buildCommand) => buildCommand(url));

  test("curl, Python and Node reach the granted host", async () => {
    const { port } = await startServer();
    expect(
      await collectStderr(
        await createApprovedHookFixture(createClientCommands(`http://localhost:${port}/`), {
          grants: ["network:localhost"],
        }),
      ),
    ).toEqual(Array(4).fill("reached"));
  });

  test("curl, Python and Node reach the granted host over TLS", async () => {
    const fixture = createProjectFixture();
    const request =
      "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem";
    execFileSync("openssl", request.split(" "), { cwd: fixture.project, stdio: "pipe" });
    const { port } = await startServer(undefined, { key: fixture.read("key.pem"), cert: fixture.read("cert.pem") });
    fixture.write({
      ".claude/settings.json": createHooksConfig("PreToolUse", createClientCommands(`https://localhost:${port}/`)),
    });
    await fixture.trust([`network:localhost:${port}`]);
    const cert = fixture.path("cert.pem");
    const { runs } = await fixture.fire(
      {},
      { env: { SSL_CERT_FILE: cert, CURL_CA_BUNDLE: cert, NODE_EXTRA_CA_CERTS: cert } },
    );
    expect(runs.map(({ stderr }) => stderr)).toEqual(Array(4).fill("reached"));
  });

  test("another host or port is refused, through the proxy or directly, and the grant is named", async () => {
    const [granted, other] = [await startServer(), await startServer()];
    const directCommand = `curl -fsS --noproxy '*' http://localhost:${granted.port}/`;
    const fixture = await createApprovedHookFixture(
      [
        ...createClientCommands(`http://127.0.0.1:${granted.port}/`),
        commandBuilders.curl(`http://localhost:${other.port}/`),
        directCommand,
      ],
      { grants: [`network:localhost:${granted.port}`] },
    );
    const { runs, messages } = await fixture.fire();
    expect([...granted.requests, ...other.requests]).toEqual([]);
    expect(runs.map(({ cause }) => cause)).toEqual(Array(6).fill("exit"));
    expect(runs[0].denials).toEqual([{ operation: "connect", target: "127.0.0.1", grant: "network:127.0.0.1" }]);
    expect(runs.at(-1).denials).toMatchObject([{ grant: "network" }]);
    expect(messages.join()).toContain(`hookcell trust ${runs[0].id} --observed`);
  });
});
