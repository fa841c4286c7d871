import { readFileSync } from "node:fs";
import { execa, execaSync } from "execa";
import { HookcellError } from "../../../../system/errors.ts";
import { resolvePackagePath } from "../../../../system/package.ts";
import { encodePath } from "../../../../system/path-encoding.ts";
import type { Mount } from "./mounts.ts";

const PERL = "/usr/bin/perl";
/** The numbers of `setns`, `mount` and `umount2`. */
const SYSCALLS = process.arch === "arm64" ? [268, 40, 39] : [308, 165, 166];
const OPTIONS = { env: {}, extendEnv: false, reject: false, timeout: 30_000 } as const;

/** Adds `mounts` to the sandbox whose PID 1 is `initPid`, in linear time. */
export async function addMounts(initPid: number, mounts: readonly Mount[]): Promise<void> {
  checkResult(await execa(PERL, listArguments(initPid), { ...OPTIONS, input: encodeMounts(mounts) }));
}

export function addMountsSync(initPid: number, mounts: readonly Mount[]): void {
  checkResult(execaSync(PERL, listArguments(initPid), { ...OPTIONS, input: encodeMounts(mounts) }));
}

function listArguments(initPid: number): string[] {
  return [resolvePackagePath("templates/mount-helper.pl"), ...[initPid, ...SYSCALLS].map(String)];
}

function encodeMounts(mounts: readonly Mount[]): string | Buffer {
  return encodePath(
    mounts
      .map(({ kind, path, source, content }) => {
        const hex = source ? readFileSync(source, "hex") : content && Buffer.from(content).toString("hex");
        return `${hex === undefined ? kind : "replace"}\0${path}\0${hex ?? ""}\0`;
      })
      .join(""),
  );
}

function checkResult(result: { failed: boolean; stderr?: string; shortMessage?: string | undefined }): void {
  if (!result.failed) return;
  const message = `The sandbox's masks could not be mounted (${result.stderr || result.shortMessage}).`;
  throw new HookcellError("no-sandbox", message, `Check that ${PERL} is installed. See: hookcell doctor`);
}
