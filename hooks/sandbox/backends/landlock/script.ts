import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import type { AccessRule } from "../../access.ts";
import { PERL } from "../../seccomp/installer.ts";
import type { SandboxSpec } from "../../spec.ts";
import { encodeSupervisorConfig, getSupervisorPath, KEEP_DESCENDANTS } from "./config.ts";
import { createScratchDirectory } from "./scratch-directory.ts";
import { createView } from "./view.ts";

/** Implements `SandboxBackend.runScriptSync`. The supervisor reads its input from a file. */
export function runScriptSync(script: string, access: readonly AccessRule[]): boolean {
  using resources = new DisposableStack();
  const scratchDirectory = resources.adopt(createScratchDirectory(), (path) =>
    rmSync(path, { recursive: true, force: true }),
  );
  const spec: SandboxSpec = {
    argv: ["/bin/sh", "-c", script],
    cwd: "/",
    env: { PATH: "/usr/bin:/bin" },
    access,
    network: "none",
    heapBytes: 2 ** 30,
  };
  const inputPath = join(scratchDirectory, "input");
  writeFileSync(
    inputPath,
    encodeSupervisorConfig(spec, { view: createView(spec, scratchDirectory), isObserved: false }),
  );
  writeFileSync(inputPath, KEEP_DESCENDANTS, { flag: "a" });
  const [inputFd, nullFd] = [inputPath, "/dev/null"].map((path) => resources.adopt(openSync(path, "r+"), closeSync));
  // execa's types reject a descriptor above 9, although its implementation accepts one.
  const stdio = [nullFd, nullFd, nullFd, nullFd, inputFd, nullFd, nullFd] as unknown as ["ignore", "ignore", "ignore"];
  return !execaSync(PERL, [getSupervisorPath()], { stdio, extendEnv: false, reject: false, timeout: 10_000 }).failed;
}
