// Compiles each file named on stdin into the cache directory `process.argv[2]`. Runs none of them.
// Node has no public function that fills the cache without running a module. If these change, the cache stays empty.
const { readFileSync, renameSync, statSync, writeFileSync } = require("node:fs");
const { enableCompileCache } = require("node:module");
const { pathToFileURL } = require("node:url");
const { setFlagsFromString } = require("node:v8");
const { internalBinding } = require("internal/test/binding");

const { compileFunctionForCJSLoader } = internalBinding("contextify");
const { ModuleWrap } = internalBinding("module_wrap");
const { source_text_module_default_hdo: moduleOptions } = internalBinding("symbols");

/** Bounds the source that a warm interpreter compiles before its event, and so its memory. */
const MAX_PRECOMPILED_BYTES = 4 * 1024 * 1024;

const compileScript = (path, source) => compileFunctionForCJSLoader(source, path, false, false);
const compileModule = (path, source) =>
  new ModuleWrap(pathToFileURL(path).href, undefined, source, 0, 0, moduleOptions);

function compileFile(path) {
  for (const compile of path.endsWith(".mjs") ? [compileModule] : [compileScript, compileModule]) {
    try {
      return compile(path, readFileSync(path, "utf8"));
    } catch {
      // The file has the other format, or an error that its run reports.
    }
  }
}

// V8 compiles a function only when it is first called, and rejects a cache that was written with other flags. So the
// first pass compiles every function, and the second stores that code, which V8 still holds, under the default flags.
const paths = readFileSync(0, "utf8").split("\0");
setFlagsFromString("--no-lazy");
globalThis.retainedCode = paths.map(compileFile);
setFlagsFromString("--lazy");
enableCompileCache(process.argv[2]);

// Also writes the index of templates/preload/precompile.cjs.
const index = { scripts: [], modules: [] };
let totalBytes = 0;
for (const path of paths) {
  const compiled = compileFile(path);
  totalBytes += compiled ? statSync(path).size : 0;
  if (compiled && totalBytes <= MAX_PRECOMPILED_BYTES)
    index[compiled instanceof ModuleWrap ? "modules" : "scripts"].push(path);
}
const indexPath = `${process.argv[2]}/${process.version}.json`;
writeFileSync(`${indexPath}.tmp`, JSON.stringify(index));
renameSync(`${indexPath}.tmp`, indexPath);
