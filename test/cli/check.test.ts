import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import { RULES } from "../../hooks/tools/check/rules.ts";
import { GROUP_FIELDS, HANDLER_FIELDS } from "../../hooks/tools/check/unknown-keys.ts";
import { Group, Handler } from "../../schemas/definitions/config.ts";
import { createHooksConfig, createTestEnvironment, ROOT } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";

/** Validates `log` with jest-sarif's schema and its ajv version, which supports that draft. Its matchers need Jest. */
function getSarifErrors(log) {
  const require = createRequire(createRequire(import.meta.url).resolve("@microsoft/jest-sarif"));
  const Ajv = require("ajv");
  const ajv = new Ajv({ schemaId: "auto", validateSchema: false, format: "full" });
  ajv.validate(require("./schemas/sarif-2.1.0-rtm.5.json"), log);
  return ajv.errors ?? [];
}

const CLAUDE = ".claude/settings.json";
const CODEX = ".codex/hooks.json";
const GEMINI = ".gemini/settings.json";
const HOOKCELL = ".hookcell/hooks.json";
const SCRIPT = '"$CLAUDE_PROJECT_DIR"/hooks/a.sh';
const PLUGIN_COMMAND = 'sh "${CLAUDE_PLUGIN_ROOT}/hooks/a.sh"';

const createPreToolUseConfig = (handler, group = {}) =>
  createHooksConfig("PreToolUse", { command: "true", ...handler }, group);
const createClaudeFiles = (handler, group, files = {}) => ({
  [CLAUDE]: createPreToolUseConfig(handler, group),
  ...files,
});
const createPluginFiles = (config, code = "exit 0\n", files = {}) => ({
  ".claude-plugin/plugin.json": { name: "demo" },
  "hooks/hooks.json": config,
  "hooks/a.sh": code,
  ...files,
});

/**
 * Each case is a project's files, then one string per expected problem: the rule code and a suggestion or
 * substring.
 */
const CASES = {
  "a guard as the manual writes it": [
    createClaudeFiles(
      { command: SCRIPT, timeout: 10 },
      { matcher: "Bash|mcp__git__.*" },
      { "hooks/a.sh": "#!/bin/sh\n" },
    ),
  ],
  "a program beside another hook's code": [
    createPluginFiles(createPreToolUseConfig({ command: "make lint" }), 'curl "https://api.example.com"\n'),
    "code-unpinned make",
  ],
  "a file that is not UTF-8": [{ [CLAUDE]: new Uint8Array([0xff, 0xfe]) }, "config-unreadable UTF-8"],
  "a huge file": [{ [CLAUDE]: " ".repeat(5 << 20) }, "config-too-large limit"],
  "broken JSON": [{ [CLAUDE]: '{ "hooks": {' }, "config-syntax JSON"],
  "a broken manifest": [{ ".claude-plugin/plugin.json": "{" }, "config-syntax JSON"],
  "a misspelt dialect": [{ [HOOKCELL]: { dialect: "gemeni" } }, "config-invalid gemini"],
  "an event written twice": [{ [CLAUDE]: '{ "hooks": { "Stop": [], "Stop": [] } }' }, "key-repeated Stop"],
  "a misspelt event": [{ [CLAUDE]: createHooksConfig("pre_tool_use", "true") }, "event-unknown PreToolUse"],
  "a misspelt hooks": [{ [CLAUDE]: { hook: createPreToolUseConfig({}).hooks } }, "event-misplaced hooks"],
  "a misspelt command": [
    createClaudeFiles({ command: undefined, comand: "true" }),
    "hook-invalid lacks",
    "field-unknown command",
  ],
  "a misspelt type": [createClaudeFiles({ type: "commnad" }), "hook-invalid command"],
  "a misspelt choice": [createClaudeFiles({ onFailure: "blok" }), "hook-invalid block"],
  "a misspelt grant": [createClaudeFiles({ grants: ["netwrok:a.test"] }), "hook-invalid network:a.test"],
  "a matcher on a handler": [createClaudeFiles({ matcher: "Bash" }), "field-unknown Move it to the group"],
  "a prompt handler": [createClaudeFiles({ type: "prompt" }), "handler-unsupported prompt"],
  "a switch": [{ [CLAUDE]: { disableAllHooks: true } }, "setting-ignored disableAllHooks"],
  "a plugin's extensions": [createPluginFiles({ extensions: ["a.js"] }), "extension-not-loadable extensions"],
  "a plugin's mod": [createPluginFiles({ modules: ["a.js"] })],

  "a bad regex": [createClaudeFiles({}, { matcher: "*.ts" }), "matcher-invalid regex"],
  "a tool in lower case": [createClaudeFiles({}, { matcher: "bash" }), "matcher-never-matches Bash"],
  "both spellings of a tool": [createClaudeFiles({}, { matcher: "bash|Bash" })],
  "an MCP server name without a tool": [
    createClaudeFiles({}, { matcher: "mcp__git" }),
    "matcher-never-matches mcp__git__.*",
  ],
  "a path as a matcher": [createClaudeFiles({}, { matcher: "\\.py$" }), "matcher-never-matches only the tool's name"],
  "an unknown tool": [createClaudeFiles({}, { matcher: "Deploy" }), "matcher-unknown Deploy"],
  "a wrong source": [
    { [CLAUDE]: createHooksConfig("SessionStart", "true", { matcher: "start-up|clear" }) },
    "matcher-never-matches startup",
  ],
  "a matcher on Stop": [
    { [CLAUDE]: createHooksConfig("Stop", "true", { matcher: "Bash" }) },
    "matcher-ignored every time",
  ],
  "an if that the matcher excludes": [
    createClaudeFiles({ if: "Read(*.ts)" }, { matcher: "Bash" }),
    "matcher-never-matches excludes Read",
  ],
  "an if on Stop": [
    { [CLAUDE]: createHooksConfig("Stop", { command: "true", if: "Bash" }) },
    "matcher-never-matches no tool call",
  ],
  "a guard on edits alone": [createClaudeFiles({}, { matcher: "Edit, Write" }), "guard-gap shell"],

  "an open quote": [createClaudeFiles({ command: "echo 'a" }), "command-syntax quote", "code-unpinned parse"],
  "bash in sh": [createClaudeFiles({ command: "[[ -t 0 ]] || true" }), "command-needs-bash [["],
  "bash in bash, or in quotes": [
    { [CLAUDE]: createHooksConfig("Stop", [{ command: "[[ -t 0 ]]", shell: "bash" }, "echo '<<<'"]) },
  ],
  "an unquoted path": [
    createClaudeFiles({ command: "sh $CLAUDE_PROJECT_DIR/hooks/a.sh" }, {}, { "hooks/a.sh": "" }),
    "variable-unquoted $CLAUDE_PROJECT_DIR",
  ],
  "a path that Gemini CLI quotes": [
    { [GEMINI]: createHooksConfig("BeforeTool", "sh $GEMINI_PROJECT_DIR/hooks/a.sh"), "hooks/a.sh": "" },
  ],
  "an undefined variable": [createClaudeFiles({ command: 'echo "$TOOL_INPUT"' }), "variable-unset stdin"],
  "a plugin's variable in a project": [
    createClaudeFiles({ command: 'echo "$CLAUDE_PLUGIN_ROOT"' }),
    "variable-unset not in a plugin",
  ],
  "milliseconds for seconds": [createClaudeFiles({ timeout: 30_000 }), "timeout-implausible 30"],
  "seconds for milliseconds": [
    { [GEMINI]: createHooksConfig("BeforeTool", { command: "true", timeout: 30 }) },
    "timeout-implausible 30000",
  ],
  "a named dialect's unit": [{ [HOOKCELL]: createPreToolUseConfig({ timeout: 30_000 }, { dialect: "gemini" }) }],
  "a timeout above the cap": [createClaudeFiles({ timeout: 900 }), "timeout-capped 600 s"],

  "a misspelt script": [
    createClaudeFiles({ command: 'sh "$CLAUDE_PROJECT_DIR/gaurd.sh"' }, {}, { "guard.sh": "" }),
    "script-missing guard.sh",
  ],
  "a script that may be absent": [
    createClaudeFiles({ command: `[ ! -x ${SCRIPT} ] || ${SCRIPT}` }),
    "script-absent a.sh",
  ],
  "a fallback for a script that exists": [
    createClaudeFiles({ command: `sh ${SCRIPT} || sh "$HOME/a.sh"` }, {}, { "hooks/a.sh": "" }),
    "script-absent a.sh",
  ],
  "a missing script whose failure is hidden": [
    createClaudeFiles({ command: `sh ${SCRIPT} || true` }),
    "script-missing a.sh",
  ],
  "a script without the executable bit": [
    createClaudeFiles({ command: SCRIPT }, {}, { "hooks/a.sh": "exit 0" }),
    "script-not-executable chmod +x",
  ],
  "a script from Windows": [
    createClaudeFiles({ command: SCRIPT }, {}, { "hooks/a.sh": "#!/bin/sh\r\n" }),
    "script-not-executable line ends",
  ],
  "a floating package": [
    createClaudeFiles({ command: "npx lint@latest" }),
    "code-unpinned npx",
    "package-unpinned lint@latest",
    "packages-needed prepare",
  ],
  "an exact package": [createClaudeFiles({ command: "npx @a/lint@1.2.3", grants: ["network"] }), "code-unpinned npx"],
  "code outside the pins": [
    createClaudeFiles({ command: SCRIPT }, {}, { "hooks/a.sh": "#!/bin/sh\n. ../lib/b.sh", "lib/b.sh": "" }),
    "code-unpinned lib/b.sh",
  ],
  "an empty pin": [createClaudeFiles({ pin: ["rules/*"] }), "pin-empty rules/*"],
  "a grant that is lacking": [
    createPluginFiles(createPreToolUseConfig({ command: PLUGIN_COMMAND }), "curl https://a.test/"),
    "grant-needed network:a.test",
  ],
  "a grant that is used": [
    createPluginFiles(
      createPreToolUseConfig({ command: PLUGIN_COMMAND, grants: ["network:a.test"] }),
      "curl https://a.test/",
    ),
  ],
  "a grant that is not used": [
    createPluginFiles(createPreToolUseConfig({ command: PLUGIN_COMMAND, grants: ["env:API_KEY"] })),
    "grant-unused env:API_KEY",
  ],
  "approve on Stop": [
    createPluginFiles(createHooksConfig("Stop", { command: PLUGIN_COMMAND, grants: ["approve"] }), "echo allow"),
    "grant-unused event",
  ],

  "$schema for Codex": [{ [CODEX]: { $schema: "", ...createPreToolUseConfig({}) } }, "agent-drops-file $schema"],
  "a comment for Codex": [
    { [CODEX]: `// mine\n${JSON.stringify(createPreToolUseConfig({}))}` },
    "agent-drops-file a comment",
  ],
  "half a second for Codex": [{ [CODEX]: createPreToolUseConfig({ timeout: 1.5 }) }, "agent-drops-file whole number"],
  "ask for Codex": [{ [CODEX]: createPreToolUseConfig({ onFailure: "ask" }) }, "agent-drops-file ask"],
  "if for Codex": [{ [CODEX]: createPreToolUseConfig({ if: "Bash(ls)" }) }, 'agent-differs Codex ignores "if"'],
  "spaces for Codex": [
    { [CODEX]: createPreToolUseConfig({}, { matcher: "Edit | Bash" }) },
    "agent-skips-hook Edit|Bash",
  ],
  "Claude's variable for Codex": [
    { [CODEX]: createPreToolUseConfig({ command: 'echo "$CLAUDE_PROJECT_DIR"' }) },
    "agent-differs does not set",
  ],
  "Codex's TOML": [
    { ".codex/config.toml": 'model = "m"\n[[hooks.Notification]]\nhooks = []' },
    "agent-skips-hook Notification",
  ],
  "Claude's event for Gemini CLI": [{ [GEMINI]: createPreToolUseConfig({}) }, "agent-skips-hook BeforeTool"],
  "Claude's tool for Gemini CLI": [
    { [GEMINI]: createHooksConfig("BeforeTool", "true", { matcher: "Bash" }) },
    "agent-skips-hook no such tool",
  ],
  "two sources for Gemini CLI": [
    { [GEMINI]: createHooksConfig("SessionStart", "true", { matcher: "startup|resume" }) },
    "agent-skips-hook one exact",
  ],
  "a plugin's relative path": [
    createPluginFiles(createPreToolUseConfig({ command: "sh ./hooks/a.sh" })),
    "agent-differs CLAUDE_PLUGIN_ROOT",
  ],
  "one timeout for two units": [
    createPluginFiles(createHooksConfig("SessionStart", { command: "true", timeout: 10 }), "", {
      "gemini-extension.json": {},
    }),
    "timeout-implausible Gemini CLI",
  ],
};

const runCheck = async (fixture, args = [], options = {}) => {
  const { exitCode, stdout } = await fixture.cli(["check", "--format", "json", ...args], options);
  return { exitCode, ...JSON.parse(stdout) };
};
const createFixture = (files) => {
  const fixture = createTestEnvironment();
  fixture.write(files);
  return fixture;
};

test("each mistake is found by its rule, and valid config by none", async () => {
  const fixture = createTestEnvironment();
  const caseDirectories = Object.entries(CASES).map(([name, [files]], index) => {
    const directory = fixture.path(`~/case${index}`);
    fixture.write(Object.fromEntries(Object.entries(files).map(([file, content]) => [join(directory, file), content])));
    return { name, directory };
  });
  const { problems } = await runCheck(
    fixture,
    caseDirectories.map(({ directory }) => directory),
  );

  for (const { name, directory } of caseDirectories) {
    const caseProblems = problems.filter(
      ({ file, code }) => file.startsWith(`${directory}/`) && code !== "agent-portability",
    );
    const expected = CASES[name].slice(1).map((line) => /(\S+) (.*)/.exec(line).slice(1));
    expect
      .soft(
        caseProblems.map(({ code }) => code),
        name,
      )
      .toEqual(expected.map(([code]) => code));
    for (const [index, { message, suggestion }] of caseProblems.entries()) {
      const [, expectedText] = expected[index] ?? [];
      if (suggestion !== expectedText) expect.soft(message, name).toContain(expectedText);
    }
  }
});

test("an error is shown under a caret with a suggestion, and only errors fail, unless strict", async () => {
  const fixture = createFixture({ [CLAUDE]: '{\n  "hooks": {\n\t"PreToolUes": []\n  }\n}' });
  expect(await fixture.cli(["check"])).toMatchObject({
    exitCode: 1,
    stdout: `.claude/settings.json:3:2: error: These hooks do not run: no agent has an event "PreToolUes". Did you mean "PreToolUse"? [event-unknown]
    3 | "PreToolUes": []
      | ^

0 hooks in 1 file: 1 error, 0 warnings, 0 notes.`,
  });

  fixture.write({
    [CLAUDE]: JSON.stringify({
      pad: "x".repeat(500),
      ...createPreToolUseConfig({ timeout: 5000 }),
      end: "y".repeat(500),
    }),
  });
  const [lenient, strict] = await Promise.all([fixture.cli(["check"]), fixture.cli(["check", "--strict"])]);
  expect([lenient.exitCode, strict.exitCode]).toEqual([0, 1]);
  const [source, caret] = lenient.stdout.split("\n").filter((line) => line.includes(" | "));
  expect(source.slice(caret.indexOf("^"))).toMatch(/^5000\}.{1,80}$/);
});

test("a path is a file, a plugin, a project or HOME, and the default is the current project", async () => {
  const fixture = createFixture({
    ...createClaudeFiles({}),
    [CODEX]: createPreToolUseConfig({}),
    "~/.gemini/settings.json": createHooksConfig("BeforeTool", { command: "true", timeout: 5000 }),
    "loose.json": createPreToolUseConfig({ timeout: 5000 }),
    "src/a": "",
    "p/.codex-plugin/plugin.json": { name: "p", hooks: "./mine.json" },
    "p/mine.json": createPreToolUseConfig({}),
  });
  const pluginFiles = ["p/.codex-plugin/plugin.json", "p/mine.json"];
  const runs = [
    [[], "src", [CODEX, CLAUDE]],
    [["--host", "codex"], ".", [CODEX]],
    [[".claude"], ".", [CLAUDE]],
    [[fixture.home], ".", ["~/.gemini/settings.json"]],
    [["p", pluginFiles[0]], ".", pluginFiles],
    [["loose.json", "--host", "gemini"], ".", ["loose.json"]],
  ];
  for (const [args, cwd, files] of runs) {
    const result = await runCheck(fixture, args, { cwd: fixture.path(cwd) });
    expect(result.files).toEqual(files.map(fixture.path));
    expect(result.problems.map(({ code }) => code)).not.toContain("timeout-implausible");
  }
  for (const [args, expectedText] of [
    [["nowhere"], "does not exist"],
    [["src"], "no hook config"],
    [["--format", "xml"], "text, json or sarif"],
  ])
    expect(await fixture.cli(["check", ...args])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining(expectedText),
    });
});

test("one note per other agent lists its incompatibilities, which behind the gateway are only events", async () => {
  const config = {
    hooks: {
      ...createPreToolUseConfig({ if: "Bash(ls)" }).hooks,
      ...createHooksConfig("Notification", { command: "true", timeout: 5 }).hooks,
    },
  };
  const { problems, exitCode } = await runCheck(createFixture({ [HOOKCELL]: config, [CLAUDE]: config }));
  expect([exitCode, ...problems.map(({ message }) => message)]).toEqual([
    0,
    "Codex never fires Notification.",
    'Given these hooks without hookcell, Codex ignores "if"; has no event Notification.',
    "Given these hooks without hookcell, Gemini CLI has another name for PreToolUse; reads timeouts as milliseconds.",
    'Given these hooks without hookcell, Copilot CLI ignores "if".',
  ]);
});

test("a policy file is checked as one, and the machine's policy is applied to requested grants", async () => {
  const fixture = createFixture({
    "policy.toml": 'manged_only = true\n[[hooks.Stop]]\nhooks = [{ command = "true", grants = ["unsandboxed"] }]',
    "bad.toml": 'sandbox = "no"',
  });
  const prefix = withPrivateEtc(fixture, { "hookcell/policy.toml": 'forbid_grants = ["unsandboxed"]' });
  expect((await runCheck(fixture, ["policy.toml", "bad.toml"], { prefix })).problems).toMatchObject([
    { code: "setting-unknown", line: 1, suggestion: "managed_only" },
    { code: "grant-forbidden", line: 3 },
    { code: "policy-invalid", file: fixture.path("bad.toml") },
  ]);
});

test("check runs nothing and writes nothing, and names code that it cannot read", async () => {
  const fixture = createFixture(
    createClaudeFiles(
      { command: `touch ran; $(touch ran) && ${SCRIPT}` },
      {},
      { "hooks/a.sh": "#!/bin/sh\ntouch ran" },
    ),
  );
  const before = readdirSync(fixture.home, { recursive: true });
  expect((await runCheck(fixture)).hooks).toBe(1);
  expect(readdirSync(fixture.home, { recursive: true })).toEqual(before);
  expect(existsSync(fixture.path("ran"))).toBe(false);

  chmodSync(fixture.path("hooks/a.sh"), 0);
  const prefix = ["bwrap", "--dev-bind", "/", "/", "--cap-drop", "ALL"];
  expect((await runCheck(fixture, [], { prefix })).problems.map(({ code }) => code)).toContain("code-unreadable");
});

test("escapes and bidirectional controls are escaped in every format, and the SARIF is valid", async () => {
  const directory = "a b\u202e#";
  const fixture = createFixture({
    [`${directory}/${CLAUDE}`]: '{ "hooks": { "\\u001b[2J\u202eX\\n": [], "\u009b": [] } }',
    [`${directory}/${CODEX}`]: new Uint8Array([0xff]),
    "~/far.json": createPreToolUseConfig({ timeout: 5000 }),
  });
  const [text, json, sarif] = await Promise.all(
    ["text", "json", "sarif"].map((format) => fixture.cli(["check", directory, "../far.json", "--format", format])),
  );
  for (const { stdout, exitCode } of [text, json, sarif]) {
    expect(exitCode).toBe(1);
    for (const character of "\u001b\u009b\u202e") expect(stdout).not.toContain(character);
  }
  expect(text.stdout).toContain('no agent has an event "\\u{1b}[2J\\u{202e}X\\n"');
  const [source, caret] = text.stdout
    .split("\n")
    .filter((line) => line.includes(" | "))
    .slice(2);
  expect(source.slice(caret.indexOf("^"))).toMatch(/^"\\u\{9b\}"/);

  const log = JSON.parse(sarif.stdout);
  expect(getSarifErrors(log)).toEqual([]);
  expect(getSarifErrors({ ...log, version: "2" })).not.toEqual([]);
  const [{ results, tool }] = log.runs;
  expect(results.map(({ ruleIndex }) => tool.driver.rules[ruleIndex].id)).toEqual(
    JSON.parse(json.stdout).problems.map(({ code }) => code),
  );
  expect(results[1]).toMatchObject({
    level: "error",
    locations: [
      {
        physicalLocation: {
          artifactLocation: { uri: `a%20b%E2%80%AE%23/${CLAUDE}` },
          region: { startLine: 1, startColumn: 14 },
        },
      },
    ],
  });
});

test("the page lists the table's rules, and no field of the schema is called unknown", () => {
  const page = readFileSync(join(ROOT, "docs/reference/checks.md"), "utf8");
  const rows = Array.from(page.matchAll(/^\| `([\w-]+)` +\| (error|warning|note) +\| (.*?) +\|$/gm), (row) =>
    row.slice(1),
  );
  expect(rows).toEqual(Object.entries(RULES).map(([code, { severity, description }]) => [code, severity, description]));
  expect(HANDLER_FIELDS).toEqual(expect.arrayContaining(Object.keys(Handler.properties)));
  expect(GROUP_FIELDS).toEqual(expect.arrayContaining(Object.keys(Group.properties)));
});
