import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { getNestedValue } from "../../system/json.ts";
import { type MarketplaceEntry, type PluginSearchContext, toRecord } from "../plugins.ts";

/** Returns a function that finds the entry of the plugin `NAME@MARKETPLACE`. It reads each catalog once. */
export function createEntryFinder(context: PluginSearchContext): (id: string) => MarketplaceEntry | undefined {
  const { userDirectory, watch, read } = context;
  const marketplaces = read(join(userDirectory, "plugins/known_marketplaces.json"))?.data;
  const catalogs = new Map<string, { file: string; entries: Record<string, unknown>[] }>();

  function readCatalog(marketplace: string) {
    const location = String(getNestedValue(marketplaces, [marketplace, "installLocation"]) ?? "");
    const file = location.endsWith(".json") ? location : join(location, ".claude-plugin/marketplace.json");
    try {
      // A catalog can have thousands of entries, which `JSON.parse` reads much faster than `read` does.
      const text = location && watch.has(file) && statSync(file).isFile() ? readFileSync(file, "utf8") : "{}";
      return { file, entries: [JSON.parse(text.trimStart()).plugins].flat().map(toRecord) };
    } catch {
      return { file, entries: [read(file)?.data.plugins].flat().map(toRecord) };
    }
  }

  return (id) => {
    const separatorIndex = id.lastIndexOf("@");
    const { file, entries } = catalogs.getOrInsertComputed(id.slice(separatorIndex + 1), readCatalog);
    const fields = entries.find(({ name }) => name === id.slice(0, separatorIndex));
    return fields && { file, fields };
  };
}
