import { defineExtension } from "../api/index.ts";
import { createFetchTool } from "./fetch-tool.ts";
import { createSearchTool } from "./search-tool.ts";
import { parseSettings } from "./settings.ts";

/** Offers the tools `WebSearch` and `WebFetch`. */
export const webSearch = defineExtension({
  name: "web-search",
  optional: true,
  setup: (capabilities) => ({
    tools(call) {
      const settings = parseSettings(call.settings);
      return [createSearchTool(capabilities, settings), createFetchTool(capabilities, settings)];
    },
  }),
});
