#!/usr/bin/env node
// Starts the bundled command line from V8's code cache, so that the bundle is not recompiled for every event.
// Only the build writes the cache. Other Node versions reject `cachedData` and compile the source.
import { existsSync, readFileSync } from "node:fs";
import { Script } from "node:vm";
import { EVENT_COMMANDS } from "./bundles.ts";

// On older Node versions, SQLite crashes the process without an error message.
if (Number.parseInt(process.versions.node, 10) < 26) {
  console.error(`hookcell: Node 26 or later is needed, and ${process.execPath} is ${process.version}.`);
  process.exit(1);
}

const bundlePath = `${__dirname}/${EVENT_COMMANDS.includes(process.argv[2] ?? "") ? "event" : "cli"}`;
const filename = `${bundlePath}.cjs`;
export const cache = `${bundlePath}.cache`;

export const script = new Script(readFileSync(filename, "latin1"), {
  filename,
  cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
});
script.runInThisContext()(require, filename);
