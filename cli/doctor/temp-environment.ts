import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { resolveUserDirectories, type UserDirectories } from "../../agents/user-directories.ts";
import { findProject } from "../../hooks/discovery/project.ts";
import { prepareSpec } from "../../hooks/planning/preparation.ts";
import { planWorkspace } from "../../hooks/planning/workspace.ts";
import { runInSandbox } from "../../hooks/sandbox/run.ts";
import type { ProcessResult, SandboxSpec } from "../../hooks/sandbox/spec.ts";
import { DEFAULTS } from "../../policies/policy.ts";
import { createTemporaryDirectory } from "../../system/writable.ts";

/** A temporary HOME and project. `runProgram` runs `program` there in the sandbox of a hook with no grants. */
export interface TempEnvironment {
  directories: UserDirectories;
  project: string;
  runProgram(program: string, args: readonly string[], overrides?: Partial<SandboxSpec>): Promise<ProcessResult>;
}

export async function withTempEnvironment<T>(
  searchPath: string,
  callback: (context: TempEnvironment) => Promise<T>,
): Promise<T> {
  const home = createTemporaryDirectory("hookcell-doctor-");
  try {
    const root = join(home, "app");
    mkdirSync(join(root, ".git"), { recursive: true });
    const env = { HOME: home, PATH: searchPath };
    const context = {
      env,
      places: resolveUserDirectories(env),
      project: findProject(root, home),
      getHookFiles: () => [],
    };
    return await callback({
      directories: context.places,
      project: root,
      runProgram(program, args, overrides) {
        const accessRequest = { home: "doctor", grants: [], masks: [], programs: [program], cwd: root };
        const { access, cwd, preparation } = planWorkspace(context, accessRequest);
        const spec: SandboxSpec = {
          argv: [program, ...args],
          cwd,
          env,
          access: [...access, { kind: "read", path: program }],
          network: "none",
          heapBytes: DEFAULTS["limits.heap_bytes"],
        };
        return runInSandbox(
          { ...prepareSpec(spec, preparation).spec, ...overrides },
          { timeoutMs: 20_000, outputBytes: 65_536 },
        );
      },
    });
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
