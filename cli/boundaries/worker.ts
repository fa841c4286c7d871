import { mkdirSync, mkdtempSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa, type ResultPromise } from "execa";
import pTimeout from "p-timeout";
import type { BoundaryId } from "../../policies/boundaries.ts";
import type { Settings } from "../../policies/policy.ts";
import { type Finding, isFinding } from "../../schemas/generated/boundaries.js";
import { parseWithSchema } from "../../schemas/validate.ts";
import { resolvePackagePath } from "../../system/package.ts";
import { buildPrivateEtcPrefix } from "./etc.ts";

export const HOOKCELL_COMMAND = [process.execPath, resolvePackagePath("dist/hookcell.cjs")] as const;

const PROBE_TIMEOUT_MS = 45_000;

/** A subprocess that runs probes sequentially. Of the user's environment, it inherits only PATH. */
export class ProbeWorker {
  readonly #process: ResultPromise<{ reject: false }>;
  readonly #lines: AsyncIterator<string>;

  constructor(
    tempDirectory: string,
    { setting, usePrivateEtc }: { setting: Settings["sandbox"]; usePrivateEtc: boolean },
  ) {
    const workerDirectory = mkdtempSync(join(tempDirectory, "w"));
    const etcDirectory = join(workerDirectory, "etc");
    mkdirSync(etcDirectory, { mode: 0o755 });
    const [program = "", ...args] = [
      ...(usePrivateEtc ? buildPrivateEtcPrefix(etcDirectory) : []),
      ...HOOKCELL_COMMAND,
      "probe",
      workerDirectory,
    ];
    this.#process = execa(program, [...args, "--sandbox", setting, ...(usePrivateEtc ? ["--managed"] : [])], {
      cwd: workerDirectory,
      env: { HOME: workerDirectory, PATH: `${dirname(process.execPath)}:${process.env.PATH ?? "/usr/bin:/bin"}` },
      extendEnv: false,
      reject: false,
      // With `cleanup`, execa exits this process on SIGINT before `tempDirectory` is removed. The worker exits when its
      // stdin closes.
      cleanup: false,
    });
    this.#lines = this.#process.iterable()[Symbol.asyncIterator]();
  }

  /** Rejects if the worker exits, `signal` aborts or `PROBE_TIMEOUT_MS` elapses before the result arrives. */
  async runProbe(id: BoundaryId, signal: AbortSignal | undefined): Promise<Finding> {
    this.#process.stdin.write(`${id}\n`);
    const message = `timed out after ${PROBE_TIMEOUT_MS / 1000} s`;
    const line = await pTimeout(this.#lines.next(), {
      milliseconds: PROBE_TIMEOUT_MS,
      message,
      ...(signal && { signal }),
    });
    if (line.done) {
      const { stderr, originalMessage, signal: exitSignal } = await this.#process;
      throw new Error(
        `the worker process exited (${stderr.slice(-300) || originalMessage || exitSignal || "no message"})`,
      );
    }
    return parseWithSchema(isFinding, JSON.parse(line.value), {
      code: "probe-failed",
      subject: "The probe result",
      hint: "",
    });
  }

  stop(): void {
    this.#process.kill("SIGKILL");
  }
}
