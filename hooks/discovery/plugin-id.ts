import type { AnyDeclaration } from "./declaration.ts";
import type { Discovery, Installation } from "./discovery.ts";

/** Returns `NAME@MARKET` for the plugin of `declaration`, or only its name if no marketplace installed it. */
export function getPluginId({ installations }: Discovery, { plugin, owner }: AnyDeclaration): string | undefined {
  if (!plugin) return undefined;
  const installation = installations.find((candidate) => candidate.owner === owner && candidate.root === plugin.root);
  return installation ? getInstallationId(installation) : plugin.name;
}

export function getInstallationId({ id, name }: Installation): string {
  return /^[^/@]+@[^/@]+$/.test(id) ? id : (name ?? id);
}

/** Compares two plugin ids. One without a marketplace matches that name in any marketplace. */
export function isSamePlugin(a: string, b: string): boolean {
  return a === b || a.split("@")[0] === b || b.split("@")[0] === a;
}
