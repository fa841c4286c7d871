import type { Settings } from "../../engine/host/index.ts";
import { isEnabled } from "../../schemas/extension-settings.ts";
import { getNestedValue } from "../../system/json.ts";

/** A tool that runs at the model's provider, where hooks cannot guard it. */
export interface ProviderTool {
  extension: string;
  tool: string;
  description: string;
}

export function listProviderTools({ "web-search": settings }: Settings): ProviderTool[] {
  if (!isEnabled(settings) || getNestedValue(settings, ["searxng_url"])) return [];
  const description = "Hooks see the query and the result, but cannot guard what the provider searches for and opens";
  return [{ extension: "web-search", tool: "WebSearch", description }];
}
