import { readFileSync } from "node:fs";
import { isWithin } from "./paths.ts";

export interface Mount {
  mountPoint: string;
  /** The file system type, such as `ext4` or `fuse.sshfs`. */
  type: string;
  options: string[];
}

/** Returns the mount that contains the real path `path`, or that would contain it if it existed. */
export function findMount(path: string): Mount | undefined {
  return readFileSync("/proc/self/mounts", "utf8")
    .split("\n")
    .map((line): Mount => {
      const [, mountPoint = "", type = "", options = ""] = line.split(" ");
      return { mountPoint: decodeOctalEscapes(mountPoint), type, options: options.split(",") };
    })
    .filter(({ mountPoint }) => mountPoint && isWithin(path, mountPoint))
    .sort((a, b) => a.mountPoint.length - b.mountPoint.length)
    .at(-1);
}

function decodeOctalEscapes(text: string): string {
  return text.replace(/\\([0-7]{3})/g, (_, digits: string) => String.fromCharCode(Number.parseInt(digits, 8)));
}
