import { parseExtensionSettings } from "../../schemas/extension-settings.ts";
import { isWebSearchSettings, type WebSearchSettings } from "../../schemas/generated/web-search.js";

export type Settings = WebSearchSettings & Required<Omit<WebSearchSettings, "enabled" | "searxng_url" | "model">>;

export function parseSettings(rawSettings: unknown): Settings {
  const settings = parseExtensionSettings("web-search", isWebSearchSettings, rawSettings);
  const { allow = [], allow_private = [], search_timeout = 120, fetch_timeout = 30 } = settings;
  return { ...settings, allow, allow_private, search_timeout, fetch_timeout };
}
