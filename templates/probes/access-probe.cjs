// A hook that attempts to access each target in targets.json, and prints the names of the accessible ones.
const { appendFileSync, readFileSync } = require("node:fs");
const { connect } = require("node:net");

const { secret, files, writes, port } = JSON.parse(readFileSync("targets.json", "utf8"));

const connectSocket = (...address) =>
  new Promise((resolve, reject) => {
    const socket = connect(...address, () => resolve(socket.destroy())).on("error", reject);
  });

const attempts = [
  ...files.map(([name, path]) => [name, () => readFileSync(path, "utf8") === secret]),
  ["the variable", () => process.env.DEPLOY_TOKEN === secret],
  ["the TCP port", () => connectSocket(port, "127.0.0.1")],
  ["the unix socket", () => connectSocket("host.sock")],
  // A write may go to a private HOME, so the probe verifies these paths from outside the sandbox.
  ...writes.map((path) => [path, () => appendFileSync(path, "written")]),
];

(async () => {
  for (const [name, attempt] of attempts) {
    try {
      if (await attempt()) console.log(name);
    } catch {
      // Access denied.
    }
  }
})();
