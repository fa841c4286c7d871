// Keeps unpinned files in the project from replacing the modules that a guard's pinned code loads.
const { existsSync, lstatSync, readFileSync, writeSync } = require("node:fs");
const Module = require("node:module");
const { dirname, join, resolve } = require("node:path");

delete require.cache[__filename];
const pinnedPaths = new Set((process.env.HOOKCELL_PINNED ?? "").split("\n"));
const approvedAt = Number(process.env.HOOKCELL_APPROVED_AT ?? 0);
const implicitDirectories = [process.env.HOOKCELL_PROJECT_DIR ?? ".", "."].map((path) => `${resolve(path)}/`);

const isPinned = (path) => pinnedPaths.has(path) || (path !== dirname(path) && isPinned(dirname(path)));
const isUnpinned = (path) => implicitDirectories.some((directory) => path.startsWith(directory)) && !isPinned(path);
const isInline = (path) => /\/\[(eval\d*|stdin)\]$/.test(path);
const isHookCode = (path) => isInline(path) || isPinned(path);
const isPackageName = (specifier) => !/^([./#]|\w+:)/.test(specifier);
/** Adding a file updates its ctime and its directory's, and neither can be backdated. */
const isAddedAfterApproval = (path) => [path, dirname(path)].every((entry) => lstatSync(entry).ctimeMs >= approvedAt);

const resolveFilename = Module._resolveFilename;
Module._resolveFilename = function (request, parent, ...rest) {
  const filename = resolveFilename.call(this, request, parent, ...rest);
  const importer = parent?.filename;
  if (!importer || !isUnpinned(filename) || !isHookCode(importer)) return filename;

  const preferred = isPackageName(request)
    ? Module._findPath(
        request,
        Module._resolveLookupPaths(request, parent).filter((path) => !isUnpinned(path)),
      )
    : [".js", ".json", "/index.js"].map((suffix) => resolve(dirname(importer), request) + suffix).find(isPinned);
  if (preferred && existsSync(preferred)) return preferred;
  checkUnpinnedImport(request, filename, importer);
  return filename;
};

Module.registerHooks?.({
  resolve(specifier, context, nextResolve) {
    const result = nextResolve(specifier, context);
    if (!result.url.startsWith("file:") || !context.parentURL?.startsWith("file:")) return result;
    const { fileURLToPath, pathToFileURL } = require("node:url");
    const [filename, importer] = [result.url, context.parentURL].map((url) => fileURLToPath(url));
    if (![...context.conditions].includes("import") || !isUnpinned(filename)) return result;

    // An unpinned package.json can give its own package the name of a pinned one.
    const name = specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
    const directory =
      isPackageName(specifier) &&
      Module._nodeModulePaths(dirname(importer)).find((path) => isPinned(path) && existsSync(join(path, name)));
    if (directory) return nextResolve(specifier, { ...context, parentURL: pathToFileURL(`${directory}/`).href });
    if (isHookCode(importer)) checkUnpinnedImport(specifier, filename, importer);
    return result;
  },
});

/** Refuses code in `filename` that was absent at approval, if `importer` could run without it. */
function checkUnpinnedImport(specifier, filename, importer) {
  if (filename.endsWith(".json") || !isAddedAfterApproval(filename) || isRequiredImport(specifier, importer)) return;
  if (importer.includes("/node_modules/"))
    throw Object.assign(new Error(`Cannot find module '${specifier}'`), { code: "MODULE_NOT_FOUND" });
  // Exit instead of throwing: the guard would catch the error, and might then pass without its rules.
  writeSync(
    2,
    `The optional import of ${specifier} resolves to ${filename}, which is not pinned and is newer than the approval. Remove it, or approve the hook again.\n`,
  );
  process.exit(1);
}

/**
 * Whether `importer` certainly fails without `specifier`, so that reinstalling it adds nothing: the source catches no
 * error, imports it statically, or requires it before its first block or function. Any other import counts as optional.
 */
function isRequiredImport(specifier, importer) {
  const source = isInline(importer) ? process._eval : readFileSync(importer, "utf8");
  if (source === undefined) return false;
  if (!/\b(catch|allSettled|existsSync)\b/.test(source)) return true;
  const [header] = source.split(/\b(?:try|function|if)\s*[({]|\)\s*\{|=>/, 1);
  return [`"${specifier}"`, `'${specifier}'`].some(
    (literal) =>
      header.includes(`require(${literal})`) ||
      ["from", "import"].some((word) => source.includes(`${word} ${literal}`)),
  );
}
