import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { collectFromAgents } from "../agents/index.ts";
import { AGENTS, ENV_FILE_VARIABLES, listAcrossAgents } from "../schemas/dialects.ts";
import { readSources } from "./support/import-graph.ts";

/** The only source files that a new agent has to change. */
const AGENT_FILES = [
  ...AGENTS.map((agent) => `agents/${agent}/`),
  "agents/index.ts",
  "schemas/dialects.ts",
  "hooks/helper/index.ts",
];

/** Other paths that may name an agent, with the reason. None holds a list that must cover every agent. */
const EXCEPTIONS = {
  "engine/install/codex-": "the codex-app-server install strategy",
  "engine/install/installers.ts": "registers that strategy",
  "engine/gateway/coverage/": "each agent's route, and their table",
  "engine/install/route-installers.ts": "the table of the routes' installers",
  "engine/install/gemini-": "the installer of Gemini CLI's route",
  "engine/install/claude-": "the installer of Claude Code's route",
  "cli/exec/": "each agent's launch plan, and their table",
  "engine/claude-agent-sdk/": "the adapter for that SDK",
  "engine/serve/": "implements Codex's app-server protocol",
  "engine/host/model/": "model names",
  "engine/host/turn/project-instructions.ts": "reads AGENTS.md by Codex's rules and settings",
  "cli/commands/serve.ts": "its help names that protocol",
  "schemas/definitions/": "that protocol's schemas, and field descriptions",
  "schemas/passthrough.ts": "names the agent that defines each output field",
  "schemas/events.ts": "model names in a sample and in a matcher",
  "cli/boundaries/probes/": "test fixtures",
  "system/error-codes.ts": "the error codes of the codex-app-server strategy",
  "hooks/analysis/reachable-code.ts": "a heuristic that matches the suffix PLUGIN_ROOT",
  "cli/init/plugin-files.ts": "the path of a CI workflow",
  "cli/log/filter.ts": "its help names the dialect of tool names",
  "hooks/tools/check/commands.ts": "variables that no agent sets",
};

const AGENT_TERMS = [
  ...AGENTS,
  ...ENV_FILE_VARIABLES,
  ...["variables", "pluginVariables", "sessionVariables"].flatMap(listAcrossAgents),
  ...collectFromAgents(({ userDirectory, locations, pathVariables }) => [
    userDirectory.variable,
    userDirectory.defaultPath,
    locations.projectDirectory,
    locations.managedDirectory,
    ...Object.values(pathVariables).flat(),
  ]),
];

/** An agent's name also matches inside an identifier. Any other term must be a whole word. */
const AGENT_PATTERN = new RegExp(
  AGENT_TERMS.map((term) => (AGENTS.includes(term) ? term : `(?<!\\w)${RegExp.escape(term)}(?!\\w)`)).join("|"),
  "i",
);

const stripComments = (text) => transformSync(text, { loader: "ts", minifyWhitespace: true }).code;

const MATCHES = readSources([
  "system",
  "schemas",
  "policies",
  "templates",
  "agents",
  "hooks",
  "extensions",
  "engine",
  "cli",
])
  .filter(({ file, text }) => !AGENT_FILES.some((path) => file.startsWith(path)) && AGENT_PATTERN.test(text))
  .flatMap(({ file, text }) => {
    const term = AGENT_PATTERN.exec(stripComments(text))?.[0];
    return term ? { file, term } : [];
  });

test("only an agent's definition has its name, directories or variables in code", () => {
  expect(MATCHES.filter(({ file }) => !Object.keys(EXCEPTIONS).some((path) => file.startsWith(path)))).toEqual([]);
});

test("every exception is still needed", () => {
  expect(Object.keys(EXCEPTIONS).filter((path) => !MATCHES.some(({ file }) => file.startsWith(path)))).toEqual([]);
});
