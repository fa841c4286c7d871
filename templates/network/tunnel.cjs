// Sends Node's http, https and fetch through the sandbox's proxy. curl and Python follow HTTP_PROXY; Node does not.
const http = require("node:http");
const https = require("node:https");
const { connect: connectDirectly, isIP } = require("node:net");
const tls = require("node:tls");

const proxy = new URL(process.env.HOOKCELL_PROXY);

function openTunnel({ host, port, ...options }, usesTls, callback) {
  const path = `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
  const createConnection = () => connectDirectly({ host: proxy.hostname, port: proxy.port });
  http
    .request({ method: "CONNECT", path, headers: { host: path }, createConnection })
    .on("error", callback)
    .on("connect", ({ statusCode }, socket) => {
      if (statusCode !== 200) {
        socket.destroy();
        callback(new Error(`hookcell's proxy answered ${statusCode} for ${path}`));
      } else if (usesTls) {
        const servername = options.servername || (isIP(host) ? undefined : host);
        const tlsSocket = tls.connect({ ...options, host, servername, socket }).once("error", callback);
        tlsSocket.once("secureConnect", () => callback(null, tlsSocket.off("error", callback)));
      } else callback(null, socket);
    })
    .end();
}

for (const module of [http, https]) {
  module.Agent.prototype.createConnection = (options, callback) => {
    // A library that honours HTTP_PROXY already targets the proxy, and needs no tunnel.
    if (options.host === proxy.hostname && String(options.port) === proxy.port) return connectDirectly(options);
    openTunnel({ ...options, path: undefined }, module === https, callback);
  };
}

const { fetch } = globalThis;
let dispatcher;
globalThis.fetch = (input, init) => {
  if (!dispatcher) {
    // Node loads fetch lazily, and stores its dispatcher under a symbol that depends on the hook's Node version.
    new Headers();
    const getGlobalDispatcher = (version) => globalThis[Symbol.for(`undici.globalDispatcher.${version}`)];
    const Agent = (getGlobalDispatcher(2) ?? getGlobalDispatcher(1)).constructor;
    const connect = ({ hostname, port, protocol, servername }, callback) => {
      const usesTls = protocol === "https:";
      openTunnel({ host: hostname, port: port || (usesTls ? 443 : 80), servername }, usesTls, callback);
    };
    dispatcher = new Agent({ connect });
  }
  return fetch(input, { dispatcher, ...init });
};
