import { basename } from "node:path";
import type { DeniedAttempt } from "../../policies/denials.ts";
import { tryStat } from "../../system/stat.ts";
import type { PathAttempt } from "../sandbox/observation.ts";
import type { DenialContext } from "./context.ts";

const DESKTOP_PROGRAM = /\/(notify-send|paplay|pw-play|aplay|canberra-gtk-play|tmux)$/;
const TERMINAL_DEVICE = /^\/dev\/(tty|pts\/\d+)$/;

/** The session bus, and the sockets of the sound server and of tmux. */
export const DESKTOP_SOCKET = /\/(bus|pulse\/native|pipewire-\d+|tmux-\d+\/[^/]+)$/;

/** Returns the denial if `attempt` starts a desktop program or writes to the terminal, without the `desktop` grant. */
export function findDesktopDenial(
  { operation, path }: PathAttempt,
  { grants }: DenialContext,
): DeniedAttempt | undefined {
  if ((operation !== "write" && operation !== "execute") || grants.includes("desktop")) return undefined;
  if (operation === "write")
    return TERMINAL_DEVICE.test(path) ? { operation, target: path, grant: "desktop", isOffered: true } : undefined;
  return DESKTOP_PROGRAM.test(path) && tryStat(path)
    ? { operation, target: basename(path), grant: "desktop", isOffered: true }
    : undefined;
}
