import { constants } from "node:fs";
import { resolvePackagePath } from "../../../../system/package.ts";
import { encodeFields, listBrokerFields } from "../../broker/config.ts";
import { PROXY_PORT } from "../../proxy.ts";
import { buildSeccompFilter } from "../../seccomp/base-filter.ts";
import { HANDOFF_MARKER } from "../../seccomp/installer.ts";
import type { SandboxSpec } from "../../spec.ts";
import { buildSupervisedFilter } from "./filter.ts";
import { toHostEnvironment, toHostPath } from "./host-paths.ts";
import { createRuleset } from "./ruleset.ts";
import type { View } from "./view.ts";

export interface SupervisorOptions {
  view: View;
  isObserved: boolean;
  /** `LiveMaskWriter.fd`. */
  liveMaskFd?: number;
}

/** After this input, the supervisor of an unobserved run reads no more, and serves until no descendant is left. */
export const KEEP_DESCENDANTS = "k";

const NO_PROTECTION = { globs: [], dependencyDirectories: [], fixedPaths: [], stateDirectory: "/dev/null" };
const STAT_BYTES = process.arch === "x64" ? 144 : 128;
/** The start of a `struct sockaddr_in` for 127.0.0.1 and `PROXY_PORT`. */
const PROXY_ADDRESS = Buffer.of(2, 0, PROXY_PORT >> 8, PROXY_PORT & 0xff, 127, 0, 0, 1);

export function getSupervisorPath(): string {
  return resolvePackagePath("templates/landlock/main.pl");
}

/** Encodes the config of `templates/landlock/main.pl`. */
export function encodeSupervisorConfig(spec: SandboxSpec, options: SupervisorOptions): Buffer {
  const { view, isObserved, liveMaskFd } = options;
  const { fixed, ...ruleset } = createRuleset(view, spec.access);
  const filters = [buildSeccompFilter(spec.network, isObserved), buildSupervisedFilter(spec.network, isObserved)];
  const lists: Record<string, readonly unknown[]> = {
    ...ruleset,
    fixedPath: fixed,
    mount: ["/dev/shm", "-"],
    rule: [...view.rules.values()].flatMap(({ path, kind, source }) => [path, kind, source]),
    symlink: [...view.symlinks].flat(),
    argv: spec.argv,
    cwd: [toHostPath(spec.cwd, view)],
    env: Object.entries(toHostEnvironment(spec, view)).map((entry) => entry.join("=")),
    filter: filters.map((filter) => filter.toString("hex")),
    proxyAddress: spec.hosts ? [PROXY_ADDRESS.toString("hex")] : [],
    liveMasks: [liveMaskFd === undefined ? "/dev/null" : `/proc/${process.pid}/fd/${liveMaskFd}`],
    scratchDirectory: [view.scratchDirectory],
    emptyDirectory: [view.emptyDirectory],
    handoffMarker: [HANDOFF_MARKER],
    statBytes: [STAT_BYTES],
    directoryFlag: [constants.O_DIRECTORY],
  };
  return encodeFields([
    ...listBrokerFields(spec.access, spec.writeProtection ?? NO_PROTECTION, isObserved),
    ...Object.entries(lists).flatMap(([key, values]) => values.map((value) => `${key}=${value}`)),
  ]);
}
