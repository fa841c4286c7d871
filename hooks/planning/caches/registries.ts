import { join } from "node:path";
import { stringify as stringifyToml } from "smol-toml";
import { isRecord } from "../../../system/errors.ts";
import type { CacheSettings } from "./settings.ts";

// A cache is keyed by registry, so a sandbox needs the registries' URLs. These functions return config files that have
// those URLs and no credentials, or "" if the user has the default registry.

const CARGO_SOURCE_KEYS = ["replace-with", "registry", "index", "protocol", "directory", "local-registry"];

/** The entries of `projectConfig` take precedence over the user's. */
export function formatNpmRegistries(settings: CacheSettings, projectConfig?: ReadonlyMap<string, string>): string {
  const registries = settings.readNpmConfig();
  const exported = settings.env.npm_config_registry ?? settings.env.NPM_CONFIG_REGISTRY;
  if (exported) registries.set("registry", exported);
  return [...new Map([...registries, ...(projectConfig ?? [])])]
    .filter(([key, url]) => /^(@[\w.-]+:)?registry$/.test(key) && URL.canParse(url))
    .map(([key, url]) => `${key}=${stripCredentials(url)}\n`)
    .join("");
}

export function formatUvIndex(settings: CacheSettings): string {
  const { index, "index-url": indexUrl } = settings.readUvConfig();
  const defaultIndex = [index].flat().find((entry) => isRecord(entry) && entry.default);
  const { UV_DEFAULT_INDEX, UV_INDEX_URL } = settings.env;
  const url = UV_DEFAULT_INDEX ?? UV_INDEX_URL ?? (isRecord(defaultIndex) ? defaultIndex.url : indexUrl);
  if (typeof url !== "string" || !URL.canParse(url)) return "";
  return stringifyToml({ index: [{ url: stripCredentials(url), default: true }] });
}

export function formatCargoRegistries(settings: CacheSettings, cargoHome: string): string {
  const config = settings.readToml(join(cargoHome, "config.toml"));
  const filterKeys = (table: unknown): Record<string, string> =>
    Object.fromEntries(
      listEntries(table).flatMap(([key, value]) =>
        CARGO_SOURCE_KEYS.includes(key) && typeof value === "string" ? [[key, stripCredentials(value)]] : [],
      ),
    );
  const sections = ["source", "registries"]
    .filter((section) => isRecord(config[section]))
    .map((section) => [
      section,
      Object.fromEntries(listEntries(config[section]).map(([name, table]) => [name, filterKeys(table)])),
    ]);
  return sections.length > 0 ? stringifyToml(Object.fromEntries(sections)) : "";
}

function listEntries(table: unknown): [string, unknown][] {
  return isRecord(table) ? Object.entries(table) : [];
}

/** Removes the user information and the query from `value`, if it is a URL. */
function stripCredentials(value: string): string {
  const url = URL.parse(value);
  return url ? `${url.protocol}//${url.host}${url.pathname}` : value;
}
