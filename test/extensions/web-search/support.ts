import { webSearch } from "../../../extensions/web-search/index.ts";
import { createTestHost } from "../../support/host.ts";

export const createFetchCall = (url, rest) => ({ tool: "WebFetch", input: { url, ...rest } });

/** Runs one turn that makes `calls`, with the extension enabled. `results` are the completed tool items. */
export async function runWebCalls(calls, settings, options = {}) {
  const host = createTestHost([{ calls }, "Done."], {
    extensions: [webSearch],
    settings: { "web-search": { enabled: true, ...settings } },
    ...options,
  });
  return { ...host, ...(await host.run()), results: host.getToolCalls() };
}
