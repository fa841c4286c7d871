import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./support/environment.ts";
import { findCycle, readSources } from "./support/import-graph.ts";

const BASE = ["system", "schemas", "policies", "templates", "agents"];
const HOOKS_API = "hooks/runtime/index.ts";
const BUILT_IN_EXTENSIONS = readdirSync(join(ROOT, "extensions")).filter((name) => name !== "api");

const listHooksLayers = (names) => names.split(" ").map((name) => `hooks/${name}`);
const HOOKS_CORE = listHooksLayers(
  "shell sandbox log discovery output trust session planning denials handlers dispatch runtime",
);
const TOOLS = listHooksLayers("tools/prepare tools/check tools/explain tools/test");
const HOST_LAYERS = ["state", "model", "contributors", "tools", "turn", "thread"].map((name) => `engine/host/${name}`);
const HOST_DEPENDENCIES = [HOOKS_API, "extensions/api"];

/** Returns rules under which each of `layers` may import the preceding layers and `shared`. */
const stackLayers = (layers, shared) =>
  Object.fromEntries(layers.map((layer, index) => [layer, [...shared, ...layers.slice(0, index)]]));
const addBase = (rules) =>
  Object.fromEntries(Object.entries(rules).map(([layer, allowed]) => [layer, [...BASE, ...allowed]]));

/** The allowed imports of each directory, including type imports. A file belongs to the longest key that contains it. */
const ALLOWED_IMPORTS = {
  ...stackLayers(BASE, []),
  "hooks/helper": [],
  "extensions/api": ["system", "schemas"],
  ...Object.fromEntries(
    BUILT_IN_EXTENSIONS.map((name) => [`extensions/${name}`, ["extensions/api", "system", "schemas", "templates"]]),
  ),
  ...addBase({
    "hooks/shell": [],
    "hooks/sandbox": [],
    "hooks/log": [],
    "hooks/discovery": listHooksLayers("shell"),
    "hooks/output": listHooksLayers("sandbox"),
    "hooks/trust": listHooksLayers("shell sandbox discovery"),
    "hooks/session": listHooksLayers("sandbox discovery output log trust"),
    "hooks/planning": listHooksLayers("shell sandbox discovery trust session"),
    "hooks/denials": listHooksLayers("sandbox discovery session planning"),
    "hooks/handlers": listHooksLayers("shell sandbox discovery output trust session planning denials analysis"),
    "hooks/dispatch": listHooksLayers("discovery output session planning handlers"),
    "hooks/runtime": HOOKS_CORE,
    "hooks/analysis": listHooksLayers("shell discovery trust session"),
    ...stackLayers(TOOLS, [...HOOKS_CORE, "hooks/analysis"]),
    "engine/gateway": listHooksLayers("discovery runtime"),
    "engine/install": ["hooks/discovery", "engine/gateway"],
    "engine/tool-call": [],
    "engine/guard": [HOOKS_API],
    "engine/ai": [HOOKS_API, "engine/tool-call", "engine/guard"],
    "engine/openai-agents": [HOOKS_API, "engine/tool-call", "engine/guard"],
    "engine/claude-agent-sdk": ["hooks/discovery", "engine/gateway", "engine/guard"],
    ...stackLayers(HOST_LAYERS.slice(0, 4), HOST_DEPENDENCIES),
    ...stackLayers(HOST_LAYERS.slice(4), [...HOST_DEPENDENCIES, ...HOST_LAYERS.slice(0, 4), "engine/tool-call"]),
    "engine/host": [...HOST_DEPENDENCIES, ...HOST_LAYERS],
    "engine/serve": [...HOST_DEPENDENCIES, "engine/host", ...HOST_LAYERS],
    "engine/testing": [...HOST_DEPENDENCIES, "engine/host", ...HOST_LAYERS],
    "engine/index.ts": [HOOKS_API, "engine/host"],
  }),
};

/** These directories count as part of their parent. */
const MERGED_WITH_PARENT = /^(cli|engine\/serve|schemas)\/.*/;

const LIBRARY = readSources([...BASE, "hooks", "extensions", "engine"]);
const ALL_SOURCES = [...LIBRARY, ...readSources(["cli"])];

function findLayer(path) {
  return Object.hasOwn(ALLOWED_IMPORTS, path) ? path : path === "." ? undefined : findLayer(dirname(path));
}

test("every library file belongs to a layer, and every layer has a file", () => {
  expect(new Set(LIBRARY.map(({ file }) => findLayer(file) ?? file))).toEqual(new Set(Object.keys(ALLOWED_IMPORTS)));
});

test("each layer imports only the layers that it is allowed to", () => {
  const violations = LIBRARY.flatMap(({ file, imports }) => {
    const allowed = [findLayer(file), ...(ALLOWED_IMPORTS[findLayer(file)] ?? [])];
    return imports
      .filter(({ target }) => target !== "package.json" && !allowed.includes(target))
      .filter(({ target }) => !allowed.includes(findLayer(target)))
      .map(({ target }) => `${file} imports ${target}`);
  });
  expect(violations).toEqual([]);
});

test("no cycle exists between sibling directories", () => {
  const edges = ALL_SOURCES.flatMap(({ file, imports }) =>
    imports.flatMap(({ target }) => {
      const [from, to] = [file, target].map((path) => dirname(path).replace(MERGED_WITH_PARENT, "$1").split("/"));
      const depth = from.findIndex((name, index) => name !== to[index]);
      return depth >= 0 && depth < to.length ? [[from, to].map((names) => names.slice(0, depth + 1).join("/"))] : [];
    }),
  );
  expect(findCycle(edges)).toBeUndefined();
});

test("no cycle exists among run-time imports", () => {
  const edges = ALL_SOURCES.flatMap(({ file, imports }) =>
    imports.filter(({ isTypeOnly }) => !isTypeOnly).map(({ target }) => [file, target]),
  );
  expect(findCycle(edges)).toBeUndefined();
});

test("only the command line prints or exits", () => {
  const outputCall =
    /^(?!\s*(\/?\*|\/\/|const \w+ = `)).*\b(console\.\w+\(|process\.(exit\(|exitCode|std(out|err)\.write))/m;
  // The helper for writing hooks runs in the hook's own process.
  const sources = LIBRARY.filter(({ file }) => !file.startsWith("hooks/helper/"));
  expect(sources.filter(({ text }) => outputCall.test(text)).map(({ file }) => file)).toEqual([]);
});

test("the cycle search finds a cycle", () => {
  const edges = ["ab", "bc", "cb", "ad"].map((pair) => [...pair]);
  expect(findCycle(edges)).toEqual(["b", "c", "b"]);
});
