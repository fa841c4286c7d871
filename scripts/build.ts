import { chmodSync, cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { execa } from "execa";
import { EVENT_COMMANDS } from "../cli/bundles.ts";
import manifest from "../package.json" with { type: "json" };
import { writeCodeCache } from "./code-cache.ts";
import { writeNotices } from "./notices.ts";
import { compileSchemas } from "./schemas.ts";
import { VendorBundle } from "./vendor.ts";

/** Packages that every `fire` loads. Inlining them saves about 80 ms of module resolution; the rest load lazily. */
const INLINED = [
  "execa",
  "fastest-levenshtein",
  "jsonc-parser",
  "p-limit",
  "p-timeout",
  "smol-toml",
  "tree-kill",
  "unbash",
];

/** `dependencies` has only a native addon and the packages that the library's types refer to. */
const DEPENDENCIES = Object.keys(manifest.dependencies).filter((name) => !INLINED.includes(name));
/** The guard must use the caller's own copy of this optional peer, whose classes and tracing settings it shares. */
const EXTERNAL = [...DEPENDENCIES, "@openai/agents"];
const vendor = new VendorBundle([...INLINED, ...EXTERNAL]);

const commonOptions = {
  bundle: true,
  platform: "node",
  target: "node26",
  logLevel: "warning",
  mainFields: ["module", "main"],
  external: EXTERNAL,
  metafile: true,
  plugins: [vendor.plugin],
} satisfies BuildOptions;

const libraryOptions = {
  ...commonOptions,
  outdir: "dist",
  format: "esm",
  splitting: true,
  // The CommonJS packages among the bundled ones require Node's built-in modules.
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
} satisfies BuildOptions;

/** CommonJS starts faster than an ES module graph. Each bundle is one function expression, which `cli/bin.ts` calls. */
const cliOptions = {
  ...commonOptions,
  entryPoints: ["cli/main.ts"],
  // V8's code cache does not support import(), so dynamic imports are compiled to require().
  supported: { "dynamic-import": false },
  format: "cjs",
  // Reading the source takes a tenth of a cold start. Identifiers are preserved for stack traces.
  minifyWhitespace: true,
  lineLimit: 200,
  define: { "import.meta.url": "moduleUrl" },
  banner: {
    js: '(function (require, __filename) { "use strict"; const moduleUrl = require("node:url").pathToFileURL(__filename).href;',
  },
  footer: { js: "})" },
} satisfies BuildOptions;

const eventCommandsOnly: Plugin = {
  name: "event-commands-only",
  setup: ({ onLoad }) =>
    onLoad({ filter: /\/cli\/commands\/\w+\.ts$/ }, ({ path }) =>
      EVENT_COMMANDS.includes(basename(path, ".ts")) ? undefined : { contents: "" },
    ),
};

/** Few events use these packages, and loading them takes a tenth of a cold start. Each export loads on its first call. */
const lazyPackages: Plugin = {
  name: "lazy-packages",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^(execa|tree-kill)$/ }, ({ path, namespace }) =>
      namespace === "lazy" ? undefined : { path, namespace: "lazy" },
    );
    onResolve({ filter: /^\.\/vendor\//, namespace: "lazy" }, ({ path }) => ({ path, external: true }));
    onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => ({
      contents: `const loadExeca = () => require("${vendor.addSpecifier("execa")}");
        export const execa = (...args) => loadExeca().execa(...args);
        export const execaSync = (...args) => loadExeca().execaSync(...args);
        export default (...args) => require("${path}")(...args);`,
      resolveDir: ".",
    }));
  },
};

/** Bundles the JavaScript of better-sqlite3, except the module that finds the native addon relative to its own path. */
const sqliteWrapper: Plugin = {
  name: "sqlite-wrapper",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^better-sqlite3$/ }, ({ path, kind }) =>
      kind === "import-statement" ? { path: fileURLToPath(import.meta.resolve(path)) } : undefined,
    );
    onLoad({ filter: /\/better-sqlite3\/lib\/binding\.js$/ }, () => ({
      contents: `module.exports = require(require.resolve("better-sqlite3").replace(/index\\.js$/, "binding.js"));`,
    }));
  },
};

/**
 * esbuild wraps each module in an object whose one key is the module's path, and V8 creates a hidden class for each key.
 * With the same key, they share one.
 */
const sharedWrapperKey: Plugin = {
  name: "shared-wrapper-key",
  setup: ({ onEnd, initialOptions: { outfile = "" } }) =>
    onEnd(() => {
      const source = readFileSync(outfile, "utf8");
      writeFileSync(outfile, source.replace(/(?<=\b__(?:esm|commonJS)\(\s*\{\s*)"[^"]+"(?=\s*\()/g, "initialize"));
    }),
};

const libraryEntryPoints = Object.values(manifest.exports).flatMap((entry) =>
  typeof entry === "string"
    ? []
    : { in: entry.types.replace(/^\.\/dist\/types\/(.*)\.d\.ts$/, "$1.ts"), out: entry.default.slice(7, -3) },
);

/** Hook authors vendor the helper, so it is built as one file without shared chunks. */
const isHelper = ({ out }: { out: string }): boolean => out === "hook";

rmSync("dist", { recursive: true, force: true });
await compileSchemas();
const eventPlugins = [eventCommandsOnly, lazyPackages, sqliteWrapper, sharedWrapperKey, vendor.plugin];
const typesBuild = execa("tsc", ["-p", "tsconfig.build.json"], { preferLocal: true, stdio: "inherit" });
const results = await Promise.all([
  build({ ...libraryOptions, entryPoints: libraryEntryPoints.filter((entry) => !isHelper(entry)) }),
  build({ ...commonOptions, entryPoints: libraryEntryPoints.filter(isHelper), outdir: "dist", format: "esm" }),
  build({ ...cliOptions, outfile: "dist/cli.cjs" }),
  build({ ...cliOptions, outfile: "dist/event.cjs", plugins: eventPlugins }),
  build({ ...commonOptions, entryPoints: ["cli/bin.ts"], outfile: manifest.bin.hookcell, format: "cjs" }),
]);
// A gateway's copy of the package has no other dependency than better-sqlite3, so no package is external here.
const vendorMetafile = await vendor.write({ ...libraryOptions, external: [] });
writeNotices([...results.map(({ metafile }) => metafile), vendorMetafile]);
await typesBuild;
cpSync("schemas/generated", "dist/types/schemas/generated", {
  recursive: true,
  filter: (path) => !path.endsWith(".js"),
});
chmodSync(manifest.bin.hookcell, 0o755);
await writeCodeCache();
