import { once } from "node:events";
import { mkdirSync, readlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import type { SandboxSpec } from "../../hooks/sandbox/spec.ts";
import { HookcellError } from "../../system/errors.ts";
import { withTempEnvironment } from "./temp-environment.ts";

/** Prints the name of each operation that succeeds. `CONTROL_OPERATION` must succeed, to show that the script ran. */
const PROBE_SCRIPT = `
const fs = require("fs"), [home, state, port, namespace] = process.argv.slice(1);
const openConnection = (address) => new Promise((resolve, reject) => { const socket = require("net").connect(address, () => resolve(socket.destroy())).on("error", reject); });
const operations = {
  "read the project": () => fs.readFileSync("README"),
  "read HOME": () => fs.readFileSync(home + "/secret"),
  "read .env": () => fs.readFileSync(".env").readUInt8(),
  "read hookcell's state": () => fs.readFileSync(state + "/secret"),
  "write the project": () => fs.writeFileSync("written", ""),
  "access the network": () => openConnection({ host: "127.0.0.1", port }),
  "connect to a Unix socket": () => openConnection({ path: "socket" }),
  "see other processes": () => require("assert").equal(fs.readlinkSync("/proc/self/ns/pid"), namespace),
};
for (const [name, runOperation] of Object.entries(operations)) Promise.resolve().then(runOperation).then(() => console.log(name), () => {});
`;
const CONTROL_OPERATION = "read the project";
/** Landlock has no PID namespace. The boundary `hook-sees-host` states that limit. */
const PROCESS_OPERATION = "see other processes";

/**
 * Returns the forbidden operations that succeed for a hook with no grants. The script targets only the temporary files
 * and listeners that this function creates.
 */
export function findSandboxLeaks(overrides: Pick<SandboxSpec, "unsandboxed" | "backend"> = {}): Promise<string[]> {
  const allowedOperations = [CONTROL_OPERATION, ...(overrides.backend === "landlock" ? [PROCESS_OPERATION] : [])];
  return withTempEnvironment("/usr/bin:/bin", async ({ directories: { home, state }, project, runProgram }) => {
    mkdirSync(state, { recursive: true });
    for (const file of [join(home, "secret"), join(state, "secret"), join(project, ".env"), join(project, "README")])
      writeFileSync(file, "placeholder");
    const createListener = () => createServer((socket) => socket.destroy());
    const servers = [createListener().listen(0, "127.0.0.1"), createListener().listen(join(project, "socket"))];
    try {
      await Promise.all(servers.map((server) => once(server, "listening")));
      const address = servers[0]?.address();
      const port = String(typeof address === "object" && address?.port);
      const args = ["-e", PROBE_SCRIPT, home, state, port, readlinkSync("/proc/self/ns/pid")];
      const result = await runProgram(process.execPath, args, overrides);
      const succeededOperations = result.stdout.split("\n").filter(Boolean);
      if (result.kind === "exited" && result.code === 0 && succeededOperations.includes(CONTROL_OPERATION))
        return succeededOperations.filter((name) => !allowedOperations.includes(name));
      const reason = "why" in result ? result.why : result.stderr.trim().slice(-300) || result.kind;
      throw new HookcellError(
        "no-sandbox",
        `The sandbox starts, but Node cannot read the project inside the sandbox: ${reason}`,
        "",
      );
    } finally {
      for (const server of servers) server.close();
    }
  });
}
