// The first process in the harness's namespaces: proxies a loopback port to the model's socket, and runs `program`.
import { spawn } from "node:child_process";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

const [socketPath, port, program, ...args] = process.argv.slice(2);

createServer({ noDelay: true }, (connection) => pipeline(connection, connect(socketPath), connection, () => {})).listen(
  Number(port),
  "127.0.0.1",
  () => spawn(program, args, { stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1)),
);
