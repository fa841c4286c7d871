// The start barrier for a TypeScript hook. Loading this TypeScript file warms up Node's type stripping.
const preloadPath: string = "./preload.mjs";
await import(preloadPath);
