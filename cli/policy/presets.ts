import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { HookcellError } from "../../system/errors.ts";
import { resolvePackagePath } from "../../system/package.ts";

export function readPreset(name: string): string {
  const directory = resolvePackagePath("policies/presets");
  const names = readdirSync(directory).map((file) => basename(file, ".toml"));
  if (!names.includes(name))
    throw new HookcellError("usage", `There is no preset "${name}".`, `Use ${names.join(", ")}.`);
  return readFileSync(`${directory}/${name}.toml`, "utf8").trimEnd();
}
