import { closeSync, constants, fstatSync, openSync, readlinkSync, readSync } from "node:fs";
import { resolveRealPath } from "../../../system/paths.ts";
import { type AccessRule, findCoveringRule, isHostPathVisible } from "../../sandbox/access.ts";

/** Opens no device and does not block on a FIFO. Node has no constant for it. */
const O_PATH = 0o10000000;
const MAX_SOUND_BYTES = 32 * 1024 * 1024;
/** WAV, AIFF, Ogg, FLAC, AU, and MP3 with or without a tag. aplay would play any other file as raw samples. */
const SOUND_SIGNATURE = /^(RIFF....WAVE|FORM....AIF|OggS|fLaC|\.snd|ID3|\xff[\xe2-\xfb])/s;

export type SoundFile = { kind: "opened"; fd: number } | { kind: "missing" | "rejected" };

/** Opens the file that a process with `access` sees at `path`. The caller closes `fd`. */
export function openSoundFile(path: string, access: readonly AccessRule[]): SoundFile {
  const rule = findCoveringRule(path, access);
  const hostPath = rule?.source ? rule.source + path.slice(rule.path.length) : path;
  using resources = new DisposableStack();
  try {
    // The checks apply to the opened file, so replacing a symlink in `path` cannot bypass them.
    const pathFd = resources.adopt(openSync(hostPath, O_PATH), closeSync);
    if (!isReadable(readlinkSync(`/proc/self/fd/${pathFd}`), rule, access)) return { kind: "rejected" };
    const stats = fstatSync(pathFd);
    if (!stats.isFile() || stats.size > MAX_SOUND_BYTES) return { kind: "rejected" };
    const openFile = (): number => openSync(`/proc/self/fd/${pathFd}`, constants.O_RDONLY);
    const header = Buffer.alloc(12);
    readSync(resources.adopt(openFile(), closeSync), header);
    return SOUND_SIGNATURE.test(header.toString("latin1")) ? { kind: "opened", fd: openFile() } : { kind: "rejected" };
  } catch {
    return { kind: "missing" };
  }
}

/** Whether the host's file `realPath` is in the sandbox, at its own path or through the redirecting `rule`. */
function isReadable(realPath: string, rule: AccessRule | undefined, access: readonly AccessRule[]): boolean {
  if (isHostPathVisible(realPath, access)) return true;
  if (!rule?.source) return false;
  const source = resolveRealPath(rule.source);
  if (!`${realPath}/`.startsWith(`${source}/`)) return false;
  return findCoveringRule(rule.path + realPath.slice(source.length), access) === rule;
}
