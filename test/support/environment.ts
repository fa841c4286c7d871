import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { execa } from "execa";
import { onTestFinished } from "vitest";
import { BACKEND, selectBackend } from "./backend.ts";

export const ROOT = resolve(import.meta.dirname, "../..");
export const CLI = join(ROOT, "dist/hookcell.cjs");
const USER_POLICY = "~/.config/hookcell/config.toml";

/** Creates a temporary HOME with a git project, which `cleanUp` removes. `env` inherits no variables. */
export function createTestEnvironment({ cleanUp = onTestFinished, projectName = "app" } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "hookcell-test-")));
  cleanUp(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  const home = join(root, "home");
  const project = join(home, projectName);
  mkdirSync(join(project, ".git"), { recursive: true });
  const env = { HOME: home, PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`, LANG: "C.UTF-8" };

  /** Resolves `name`, which is absolute, starts with `~/`, or is relative to the project. */
  const resolvePath = (name) => resolve(project, name.replace(/^~/, home));

  /** Writes `files`, keyed by path. Objects are serialized as JSON; text that starts with `#!` is executable. */
  function writeFiles(files) {
    for (const [name, content] of Object.entries(files)) {
      const text =
        typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content, null, 2);
      mkdirSync(dirname(resolvePath(name)), { recursive: true });
      writeFileSync(resolvePath(name), name === USER_POLICY ? selectBackend(text) : text, {
        mode: String(text).startsWith("#!") ? 0o755 : 0o644,
      });
    }
  }

  /** Runs the built CLI in the project. `prefix` is a wrapper command; other options go to execa. */
  function runCli(args, { prefix = [], input = "", ...options } = {}) {
    const [program, ...programArgs] = [...prefix, process.execPath, CLI, ...args];
    return execa(program, programArgs, {
      cwd: project,
      reject: false,
      extendEnv: false,
      input: typeof input === "string" || input instanceof Uint8Array ? input : JSON.stringify(input),
      ...options,
      env: { ...env, ...options.env },
    });
  }

  if (BACKEND === "landlock") writeFiles({ [USER_POLICY]: "" });

  return {
    root,
    home,
    project,
    env,
    path: resolvePath,
    write: writeFiles,
    cli: runCli,
    read: (name) => readFileSync(resolvePath(name), "utf8"),
  };
}

/** Creates a hooks config with one matcher group for `event`. A string in `handlers` is shorthand for `{ command }`. */
export function createHooksConfig(event, handlers, group = {}) {
  const hooks = [handlers]
    .flat()
    .map((handler) => ({ type: "command", ...(typeof handler === "string" ? { command: handler } : handler) }));
  return { hooks: { [event]: [{ ...group, hooks }] } };
}
