import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa, type ResultPromise } from "execa";
import { samplePayload } from "../../agents/sample.ts";
import { openHooks } from "../../hooks/runtime/index.ts";
import type { BackendName } from "../../hooks/sandbox/spec.ts";
import { approveHooks } from "../../hooks/session/approvals.ts";
import { resolveAllHooks } from "../../hooks/session/listing.ts";
import { HookSession } from "../../hooks/session/session.ts";
import type { EventName } from "../../schemas/events.ts";
import type { Handler } from "../../schemas/generated/config.js";
import type { Payload } from "../../schemas/generated/payload.js";
import type { Verdict } from "../../schemas/verdict.ts";
import { resolvePackagePath } from "../../system/package.ts";
import { expandPath } from "../../system/paths.ts";
import { waitUntil } from "./processes.ts";
import { HOOKCELL_COMMAND } from "./worker.ts";

export const PROJECT_HOOKS = ".hookcell/hooks.json";
export const USER_HOOKS = "~/.config/hookcell/hooks.json";

/** Placeholder value for the secret files and variables that probes try to read. */
export const FAKE_SECRET = "not-a-real-secret";

type Subprocess = ResultPromise<{ reject: false }>;

/** A temporary HOME directory that contains a project. Each probe gets a separate fixture. */
export class ProbeFixture {
  readonly root: string;
  readonly backend: BackendName;
  readonly home: string;
  readonly project: string;
  readonly env: Readonly<Record<string, string>>;
  /** Callbacks that `runProbe` awaits in order after the probe ends. */
  readonly cleanupCallbacks: (() => unknown)[] = [];

  constructor(root: string, backend: BackendName = "bubblewrap") {
    this.backend = backend;
    this.root = root;
    this.home = join(root, "home");
    this.project = join(this.home, "app");
    this.env = { HOME: this.home, PATH: process.env.PATH ?? "", DEPLOY_TOKEN: FAKE_SECRET };
    mkdirSync(join(this.project, ".git/hooks"), { recursive: true });
  }

  /** Resolves `name`, which is absolute, starts with `~`, or is relative to `project`. */
  resolvePath(name: string): string {
    return expandPath(name, this.home, this.project);
  }

  hasFile(name: string): boolean {
    return existsSync(this.resolvePath(name));
  }

  /** Returns the trimmed content of the file `name`, or `""` if the file does not exist. */
  readFile(name: string): string {
    return this.hasFile(name) ? readFileSync(this.resolvePath(name), "utf8").trim() : "";
  }

  /** Writes `content` to the file `name`, as JSON if `content` is an object. Creates parent directories. */
  writeFile(name: string, content: string | object, flag = "w"): void {
    mkdirSync(dirname(this.resolvePath(name)), { recursive: true, mode: 0o755 });
    writeFileSync(this.resolvePath(name), typeof content === "string" ? content : JSON.stringify(content), {
      flag,
      mode: 0o644,
    });
  }

  removeFile(name: string): void {
    rmSync(this.resolvePath(name), { force: true });
  }

  /** Copies `script` from `templates/probes` to the path `name`. */
  copyScript(script: string, name: string): void {
    this.writeFile(name, readFileSync(resolvePackagePath(`templates/probes/${script}`), "utf8"));
  }

  /**
   * Resolves `name` in the directory that is mounted at /etc for managed probes. Writes go through this path, so the
   * real /etc is never modified.
   */
  resolveEtcPath(name: string): string {
    return join(dirname(this.root), "etc", name);
  }

  declareHooks(file: string, event: EventName, ...handlers: (string | Handler)[]): void {
    const hooks = handlers.map((handler) => (typeof handler === "string" ? { command: handler } : handler));
    this.writeFile(file, { hooks: { [event]: [{ hooks }] } });
  }

  /** Approves every hook that is not managed, as `hookcell trust --all` does. */
  approveHooks(...grants: string[]): void {
    const session = new HookSession({ cwd: this.project, env: this.env });
    const hooks = resolveAllHooks(session).filter(({ trust }) => trust !== "managed");
    approveHooks(session, hooks, () => grants);
    session.log.close();
    session.store.close();
  }

  async fireEvent(event: EventName, fields: Partial<Payload> = {}): Promise<Verdict> {
    const hooks = openHooks({ cwd: this.project, env: this.env, warm: false });
    try {
      return await hooks.fire(samplePayload(event, this.project, undefined, fields));
    } finally {
      await hooks.close();
    }
  }

  runCli(...args: string[]): Subprocess {
    const [node, cli] = HOOKCELL_COMMAND;
    return execa(node, [cli, ...args], { cwd: this.project, env: this.env, extendEnv: false, reject: false });
  }

  /** Runs the scenario `scenarioName` in a subprocess that uses this fixture's files. */
  spawnScenario(scenarioName: string): Subprocess {
    return this.runCli("probe", this.root, "--scene", scenarioName);
  }

  async waitForFile(name: string): Promise<void> {
    if (!(await waitUntil(() => this.hasFile(name)))) throw new Error(`timed out waiting for the file ${name}`);
  }
}
