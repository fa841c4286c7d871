import type { Settings } from "./api.ts";

/** An extension may be named `constructor`, so inherited properties do not count. */
export function selectExtensionSettings(settings: Settings, extension: string): unknown {
  return Object.hasOwn(settings, extension) ? settings[extension] : undefined;
}
