import * as fc from "fast-check";
import type { Agent } from "../../../schemas/dialects.ts";
import { PHASES, type PhaseName } from "./phases.ts";

/** The fields of a guard's group and handler, apart from its type and command. */
export interface Declaration {
  group?: Record<string, unknown>;
  handler?: Record<string, unknown>;
}

/** Values that the agent accepts or ignores. One that makes it drop the file would disable every other guard. */
const HANDLER_FIELDS: Record<Agent, Record<string, unknown[]>> = {
  codex: {
    timeout: [30, 600, null],
    async: [false],
    statusMessage: ["Checking", null],
    onFailure: ["block", "block", "continue"],
    additionalContextLimit: [0, 100],
    if: ["Bash(git *)", 1],
    args: [["--unused"], "text"],
    asyncRewake: [true],
    shell: ["powershell", false],
    env: [{ "my-var": "1" }, []],
    name: [1, "guard"],
    grants: [["net"], "all"],
  },
  claude: {
    timeout: [30, 45.5],
    async: [false],
    statusMessage: ["Checking"],
    onFailure: ["block", "block", "continue"],
    once: [false],
    shell: ["bash"],
    env: [{ "my-var": "1" }, []],
    name: [1, "guard"],
    description: [{}],
    additionalContextLimit: [-1, "none"],
    grants: [["net"], "all"],
    pin: [1],
  },
  gemini: {
    timeout: [30_000, "30000", 45_000.5],
    async: [true, "no"],
    statusMessage: [1],
    onFailure: ["deny", "block", "continue"],
    if: ["Bash(git *)", 1],
    args: [["--unused"], "text"],
    asyncRewake: [true],
    shell: ["powershell", false],
    env: [{ "my-var": "1" }],
    description: ["Checks the call"],
    grants: [["net"], "all"],
  },
  copilot: {
    timeout: [30],
    timeoutSec: [30, 45.5],
    cwd: ["."],
    env: [{ MODE: "strict" }],
    async: [true],
    if: ["Bash(git *)"],
  },
  qwen: {
    timeout: [30, 30_000, "30s"],
    async: [false],
    statusMessage: ["Checking"],
    onFailure: ["block", "block", "continue"],
    asyncRewake: [true],
    env: [{ MODE: "strict" }],
    name: ["guard"],
    grants: [["net"], "all"],
  },
};

const GROUP_FIELDS: Record<Agent, Record<string, unknown[]>> = {
  codex: { sequential: [true, "yes"], description: [1] },
  claude: { sequential: [true, "yes"], description: [1] },
  gemini: { sequential: [false], description: [1] },
  copilot: { description: ["Guards"] },
  qwen: { sequential: [false], description: ["Guards"] },
};

/** Most of these match the shell tool in the agent, and Claude Code's Write. */
const TOOL_MATCHERS: Record<Agent, string[]> = {
  codex: [
    "Bash",
    "Edit|Bash",
    "Bas|my-tool",
    "as|a,b",
    "Ba|x y",
    "(?i)bash",
    "(?x) B a s h",
    "^\\p{Lu}ash$",
    "\\ABash\\z",
  ],
  claude: ["Bash|Write", "Write, Bash", "Write | Bash", "a.h|r.t", "^(?!Read)", "(?<=B)ash|Write", "B*"],
  gemini: [
    "run_shell_command",
    "shell",
    " run_shell_command ",
    "shell|my-tool",
    "^(?!read)",
    "run_.*",
    "\\w+_command$",
  ],
  copilot: ["Bash", "bash", "Edit|Bash", "B.*", "ba.h|view", "(?!Read).*"],
  qwen: ["run_shell_command", "Bash", "Shell", "shell", "Write | Bash", "read_.* | run_.*", "edit|*", "^(?!read)"],
};

export function createDeclarationArbitrary(agent: Agent, phase: PhaseName): fc.Arbitrary<Declaration> {
  const matchers = PHASES[phase].isToolCall ? TOOL_MATCHERS[agent] : ["Bash"];
  // Copilot CLI ignores a file that has an empty matcher.
  const wildcards = agent === "copilot" ? ["*"] : ["", "*"];
  const group = fc
    .tuple(createFieldsArbitrary(GROUP_FIELDS[agent]), fc.constantFrom(undefined, ...wildcards, ...matchers))
    .map(([fields, matcher]) => ({ ...fields, matcher }));
  // By design, a failed hook never continues a turn behind hookcell, though with "block" it does in Codex.
  const handler = createFieldsArbitrary(HANDLER_FIELDS[agent]).filter(
    ({ onFailure }) => phase !== "stop" || onFailure !== "block",
  );
  return fc.record({ group, handler });
}

function createFieldsArbitrary(fields: Record<string, unknown[]>): fc.Arbitrary<Record<string, unknown>> {
  const entries = Object.entries(fields).map(([key, values]) => fc.tuple(fc.constant(key), fc.constantFrom(...values)));
  return fc
    .shuffledSubarray(entries, { maxLength: Math.min(4, entries.length) })
    .chain((chosen) => fc.tuple(...chosen))
    .map(Object.fromEntries);
}
