import { LOCATIONS } from "../../agents/locations.ts";
import type { ConfigFile } from "../../system/config-file.ts";
import type { Declaration, Origin } from "./declaration.ts";
import { declareUnsupported } from "./definition.ts";

/** Declares the commands in the user's `document` that its agent runs outside its hook engine, so that they are listed. */
export function parseStandaloneCommands({ file, data }: ConfigFile, origin: Omit<Origin, "file">): Declaration[] {
  const { owner, dialect, scope, source } = origin;
  const commands = source === "user" ? (LOCATIONS[owner].standaloneCommands ?? []) : [];
  return commands
    .filter(({ key }) => [data[key] ?? []].flat().length > 0)
    .map(({ key, event }) => ({
      ...origin,
      ...declareUnsupported(key, { event, dialect, isNative: true, matcher: null, sequential: false }, scope),
      file,
      keyPath: [key],
      isStandalone: true,
    }));
}
