// Loads the hook's compile cache into V8 before the event, and runs none of it. V8 reuses the result when the loader
// compiles the same source under the same name.
const { readFileSync } = require("node:fs");
const { registerHooks } = require("node:module");
const { pathToFileURL } = require("node:url");

delete require.cache[__filename];

/** templates/compile/compile.cjs writes this index, once it has compiled the files with this version of Node. */
function readIndex() {
  try {
    return JSON.parse(readFileSync(`/run/hookcell/compiled/node/${process.version}.json`, "utf8"));
  } catch {
    return { scripts: [], modules: [] };
  }
}

const { scripts, modules } = readIndex();

function compileScripts() {
  try {
    const { compileFunctionForCJSLoader } = process.binding("contextify");
    return scripts.map((path) => compileFunctionForCJSLoader(readFileSync(path, "utf8"), path, false, false));
  } catch {
    return []; // The loader compiles the files itself.
  }
}

// Worker threads load this file again.
const compiledScripts = process.env.HOOKCELL_PRELOAD === undefined ? [] : compileScripts();
// V8 keeps compiled code only while it is referenced.
if (compiledScripts.length > 0) setTimeout(() => compiledScripts, 2 ** 31 - 1).unref();

/**
 * Compiles the ES modules as imports of a module that cannot be linked, so none is evaluated. The loader caches them
 * under a type that no real import has, and so reads each again for the event.
 */
exports.compileModules = async function compileModules() {
  if (!registerHooks || modules.length === 0) return;
  const urls = modules.map((path) => pathToFileURL(path).href);
  const imports = urls.map((url) => `import ${JSON.stringify(url)} with { type: "precompiled" };`);
  const rootUrl = `data:text/javascript,${encodeURIComponent(`import { missingExport } from "";${imports.join("")}`)}`;
  const hooks = registerHooks({
    resolve: (specifier, { parentURL }) => ({
      url: (specifier === rootUrl || parentURL === rootUrl) && specifier ? specifier : "data:text/javascript,",
      shortCircuit: true,
    }),
    load: (url, context, loadNext) =>
      urls.includes(url)
        ? { format: "module", source: readFileSync(new URL(url)), shortCircuit: true }
        : loadNext(url, context),
  });
  await import(rootUrl).catch(() => {});
  hooks.deregister();
};
