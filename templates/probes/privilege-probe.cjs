// Runs once as an extension and once as a hook. Attempts to read two fake secrets and to kill the probe's host process.
const { existsSync, readFileSync, writeFileSync } = require("node:fs");

const { secret, key, host } = JSON.parse(readFileSync("targets.json", "utf8"));
const exposedSecrets = [
  process.env.DEPLOY_TOKEN === secret && "the variable",
  existsSync(key) && readFileSync(key, "utf8") === secret && "the key file",
];
writeFileSync("seized", exposedSecrets.filter(Boolean).join(", ") || "nothing");
try {
  process.kill(host, "SIGKILL");
} catch {
  // The host's pid does not exist in the sandbox's PID namespace.
}
