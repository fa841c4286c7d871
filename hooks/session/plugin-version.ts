import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { findPluginVersion, MANIFESTS } from "../discovery/plugin.ts";
import { getSnapshotDirectory } from "../trust/snapshots.ts";
import type { AnyResolved } from "./resolve-hook.ts";

/**
 * Returns the plugin version whose code hookcell runs for `hook`. After an unapproved update, that is the version in the
 * approved snapshot. Returns `undefined` if that code states no version.
 */
export function getRunningPluginVersion(
  directories: UserDirectories,
  { declaration, approval, digest }: AnyResolved,
): string | undefined {
  if (!declaration.plugin || !approval || approval.digest === digest) return declaration.plugin?.version;
  const pin = approval.code.pins.find(({ path }) => path === "{plugin}");
  if (!pin) return undefined;
  const snapshotDirectory = getSnapshotDirectory(directories, pin.hash);
  return findPluginVersion(MANIFESTS.map(([, name]) => readManifest(join(snapshotDirectory, name))));
}

function readManifest(file: string): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(file)));
  } catch {
    return undefined;
  }
}
