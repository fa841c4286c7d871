// The start barrier for an ES module hook. Also warms up Node's ES module loader.
const [script, ...moduleNames] = process.env.HOOKCELL_PRELOAD?.split("\n") ?? [];
// Node itself loads these, so no run reports them, but their first `import` is still slow.
const COMMON_MODULES = ["fs", "path", "url", "util"];
await Promise.all([...COMMON_MODULES, ...moduleNames].map((name) => import(`node:${name}`)));
if (script) await (await import("./precompile.cjs")).default.compileModules();
await import("./preload.cjs");
