import { rmSync, symlinkSync } from "node:fs";
import { execa } from "execa";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseHookEvent } from "../../agents/event.ts";
import { translatePayload } from "../../agents/translate.ts";
import { matchesCondition } from "../../hooks/discovery/condition.ts";
import { parseHookResult } from "../../hooks/output/read.ts";
import { parseSimpleCommands } from "../../hooks/shell/commands.ts";
import { analyzeShellCommand } from "../../hooks/shell/scripts.ts";
import { expandStaticWord } from "../../hooks/shell/words.ts";
import { checkConfig } from "../../hooks/tools/check/check.ts";
import { AGENTS } from "../../schemas/dialects.ts";
import { createHooksConfig } from "../support/environment.ts";
import { createTextArbitrary, getRunParameters } from "../support/fuzz.ts";
import { createProjectFixture } from "../support/hooks.ts";

const agent = fc.constantFrom(...AGENTS);
const createJoinedArbitrary = (pieces, maxLength) =>
  fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength }).map((parts) => parts.join(""));

describe("hook output", () => {
  const TEMPLATES = [
    '{"decision":"block","reason":"TEXT"}',
    '{"reason":"TEXT","decision":"block"}',
    '{"continue":false,"stopReason":"TEXT"}',
    '{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"TEXT"}}',
    '{"hookSpecificOutput":{"permissionDecisionReason":"TEXT","permissionDecision":"deny"}}',
    '{"hookSpecificOutput":{"decision":{"behavior":"deny","message":"TEXT"}}}',
  ];
  const key = fc.constantFrom("decision", "permissionDecision", "behavior", "continue", "hookSpecificOutput", "x");
  const value = fc.constantFrom('"allow"', '"approve"', "true", "null", "{}");
  const step = fc.oneof(
    fc.tuple(key, value).map(([name, fieldValue]) => `,"${name}":${fieldValue}`),
    key.map((name) => `,"${name}":{"a":1`),
    fc.constantFrom("}", '}{"a":1', "\\", "\n"),
  );
  const injectedText = fc.oneof(
    fc.array(step, { maxLength: 4 }).map((steps) => `"${steps.join("")},"z":"`),
    createTextArbitrary([...'"\\{}[],:\n', '"decision"', '"allow"']),
  );

  test("no text that a guard interpolates into its reason cancels its refusal", async () => {
    await fc.assert(
      fc.property(fc.constantFrom(...TEMPLATES), injectedText, agent, (template, text, dialect) => {
        const stdout = template.replace("TEXT", () => text);
        const { outcome } = parseHookResult({ kind: "exited", code: 0, stdout, stderr: "" }, "PreToolUse", dialect);
        expect(["block", "stop"]).toContain(outcome);
      }),
      getRunParameters(3000),
    );
  });

  test("output that is nested beyond the call stack limit still gives a verdict", async () => {
    const nestedJson = `${"[".repeat(100_000)}${"]".repeat(100_000)}`;
    const fixture = createProjectFixture({
      "~/.config/hookcell/hooks.json": createHooksConfig("PreToolUse", "cat output"),
      output: `{"decision":"block","reason":"No","hookSpecificOutput":{"updatedInput":{"a":${nestedJson}}}}`,
    });
    await fixture.trust();
    expect(await fixture.fire()).toMatchObject({ outcome: "block", reason: "No" });
  });
});

describe("commands", () => {
  test("a statically expanded word has the same value in bash", async () => {
    const word = createJoinedArbitrary(
      [..."'\"\\/~.a", '"$A"', "$A", "${A}", "${B:-x}", "${E:-x}", "${E-x}", "$E", "$'\\t'", '$"a"', "~/", "é"],
      6,
    );
    const variables = new Map([
      ["A", "/a"],
      ["E", ""],
      ["HOME", "/home/user"],
    ]);
    const expansions = (await fc.sample(word, getRunParameters(1500))).flatMap((text) => {
      const { commands, wellFormed } = parseSimpleCommands(`say ${text} end`);
      const args = wellFormed && commands.length === 1 ? commands[0].args : [];
      const value = args.length === 2 && args[0].type === "Word" ? expandStaticWord(args[0], variables) : undefined;
      return value ? { text, value } : [];
    });
    expect(expansions.length).toBeGreaterThan(300);
    const input = ["say() { printf '%s\\0' \"$1\"; }", ...expansions.map(({ text }) => `say ${text} end`)].join("\n");
    const { stdout } = await execa("bash", ["--norc"], { input, env: Object.fromEntries(variables), extendEnv: false });
    const values = stdout.split("\0");
    expect(
      expansions
        .map((expansion, index) => ({ ...expansion, bash: values[index] }))
        .filter(({ value, bash }) => value !== bash),
    ).toEqual([]);
  });

  test("a hook's `if` matches its command at any position in a command line", async () => {
    const shellContexts = [
      "true && CMD",
      "CMD | cat",
      " ( CMD )",
      "(CMD) | cat",
      "{ CMD; }",
      "echo $(CMD)",
      'echo "$(CMD)"',
      "x=$(CMD)",
      "cat <(CMD)",
      "! CMD",
      "time CMD",
      "CMD &\n:",
      "if CMD; then :; fi",
      "while :; do CMD; done",
      "for a in $(CMD); do :; done",
      "case a in a) CMD;; esac",
      "f() { CMD; }; f",
      ": ${a:-$(CMD)}",
      ": $((1+$(CMD)))",
      "[[ -n $(CMD) ]]",
      "cat <<E\n$(CMD)\nE\n:",
      ": >$(CMD)",
      "a=(1 $(CMD))",
      "# note\nCMD",
      "coproc CMD",
    ];
    const command = fc.constantFrom(
      "git push",
      "git  push origin",
      "'git' \"push\"",
      "g\\it push",
      "/usr/bin/git push",
      "git \\\npush",
      ">x git push",
      "A=1 git push",
      "git 2>&1 push",
      "git $'push'",
    );
    await fc.assert(
      fc.property(
        command,
        fc.array(fc.constantFrom(...shellContexts), { maxLength: 4 }),
        (inner, enclosingContexts) => {
          const line = enclosingContexts.reduce((text, shellContext) => shellContext.replace("CMD", () => text), inner);
          const event = parseHookEvent(
            { hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: { command: line } },
            "claude",
          );
          expect(
            matchesCondition(
              "Bash(git push *)",
              translatePayload(event, "PreToolUse", "claude")[0],
              "/app",
              "/home/user",
            ),
          ).toBe(true);
        },
      ),
      getRunParameters(1000),
    );
  });

  test.for(["$(", "(", "{ ", "env ", "sh -c ", "uv run ", "${a:-", "if ", '"$(', "a|"])(
    "a command with 3,000 repetitions of %s can be analyzed",
    (unit) => {
      expect(analyzeShellCommand(`sh /app/a.sh; ${unit.repeat(3000)}`, undefined, new Map())).toSatisfy(
        ({ scripts, unpinned }) => scripts[0]?.path === "/app/a.sh" || unpinned.length > 0,
      );
    },
  );
});

test("any input of a known tool reaches a hook of any dialect", async () => {
  const tool = fc.constantFrom(
    "Bash",
    "Edit",
    "Write",
    "MultiEdit",
    "Read",
    "apply_patch",
    "run_shell_command",
    "replace",
    "write_file",
    "read_file",
    "mcp__a__b",
    "__proto__",
    "constructor",
  );
  const key = fc.constantFrom(
    "command",
    "file_path",
    "content",
    "edits",
    "old_string",
    "new_string",
    "dir_path",
    "toString",
    "__proto__",
  );
  const text = createTextArbitrary(
    [
      "*** Begin Patch\n",
      "*** Add File: ",
      "*** Update File: a\n",
      "*** Move to: ",
      "\n",
      "\0",
      "+",
      "apply_patch <<E\n",
    ],
    6,
  );
  const input = fc.anything({ key, values: [text, fc.integer(), fc.constant(null)], maxDepth: 2 });
  await fc.assert(
    fc.property(tool, input, agent, agent, (tool_name, tool_input, host, dialect) => {
      const event = parseHookEvent(
        JSON.parse(JSON.stringify({ hook_event_name: "PreToolUse", tool_name, tool_input })),
        host,
      );
      expect(translatePayload(event, "PreToolUse", dialect).length).toBeGreaterThan(0);
    }),
    getRunParameters(2000),
  );
});

test("any project config can be listed and checked, and the user's guard stays trusted", async () => {
  const fixture = createProjectFixture({
    "~/.config/hookcell/hooks.json": createHooksConfig("PreToolUse", "exit 2"),
    "~/.config/hookcell/config.toml": 'plugins = ["~/app/kit"]',
    "kit/a.sh": "",
  });
  await fixture.trust();
  const text = createTextArbitrary(
    [
      ..."'\"$(){}[]*|\\/~.: \n\0",
      "sh ",
      "a.sh",
      "kit/",
      "${CLAUDE_PLUGIN_ROOT}",
      "read:",
      "network:",
      "Bash",
      "..",
      "a".repeat(300),
    ],
    6,
  );
  const invalidValue = fc.anything({
    key: fc.constantFrom("hooks", "command", "toString", "__proto__"),
    values: [text, fc.integer(), fc.constant(null), fc.boolean()],
    maxDepth: 1,
  });
  const withInvalidValues = (arbitrary) => fc.oneof({ weight: 12, arbitrary }, invalidValue);
  const createRecordArbitrary = (fields, requiredKeys = []) =>
    withInvalidValues(
      fc.record(
        Object.fromEntries(Object.entries(fields).map(([name, fieldValue]) => [name, withInvalidValues(fieldValue)])),
        {
          requiredKeys,
        },
      ),
    );
  const createArrayArbitrary = (arbitrary) => fc.array(arbitrary, { minLength: 1, maxLength: 2 });
  const createDictionaryArbitrary = (arbitrary) => fc.dictionary(text, arbitrary, { maxKeys: 2 });
  const handler = createRecordArbitrary(
    {
      command: text,
      args: createArrayArbitrary(text),
      if: text,
      env: createDictionaryArbitrary(text),
      pin: createArrayArbitrary(text),
      timeout: fc.double({ min: 0 }),
    },
    ["command"],
  );
  const groups = createArrayArbitrary(
    createRecordArbitrary({ matcher: text, hooks: createArrayArbitrary(handler) }, ["hooks"]),
  );
  const content = createRecordArbitrary(
    {
      name: text,
      hooks: createRecordArbitrary({ PreToolUse: groups, Stop: groups }),
      mcpServers: createDictionaryArbitrary(
        createRecordArbitrary({
          command: text,
          url: text,
          args: createArrayArbitrary(text),
          headers: createDictionaryArbitrary(text),
          cwd: text,
        }),
      ),
      enabledPlugins: createDictionaryArbitrary(fc.boolean()),
      userConfig: createDictionaryArbitrary(invalidValue),
    },
    ["hooks"],
  );
  const file = fc.constantFrom(
    ".hookcell/hooks.json",
    ".claude/settings.json",
    ".codex/hooks.json",
    ".gemini/settings.json",
    ".mcp.json",
    "kit/.claude-plugin/plugin.json",
    "kit/hooks/hooks.json",
    "kit/gemini-extension.json",
  );

  await fc.assert(
    fc.property(file, content, async (name, data) => {
      fixture.write({ [name]: JSON.stringify(data) });
      try {
        expect((await fixture.list()).hooks[0]).toMatchObject({ command: "exit 2", trust: "trusted" });
        checkConfig({ paths: [fixture.path(name)], cwd: fixture.project, env: fixture.env, host: undefined });
      } finally {
        rmSync(fixture.path(name));
      }
    }),
    getRunParameters(60),
  );
});

test("a repository's `pin` glob does not traverse directories outside the project", async () => {
  const fixture = createProjectFixture({ "rules/a.txt": "", "~/elsewhere/deep/b.txt": "" });
  symlinkSync(fixture.path("~/elsewhere"), fixture.path("link"));
  const pin = [`${fixture.root}/**/*.txt`, "../elsewhere/**", "rules/*"];
  fixture.write({
    ".hookcell/hooks.json": createHooksConfig("Stop", [
      { command: "true", pin },
      { command: ":", pin: ["link/**"] },
    ]),
  });
  const { stderr } = await fixture.cli(["list"], { prefix: ["strace", "-y", "-e", "trace=getdents64"] });
  expect(stderr).toContain("app/rules");
  expect(stderr).not.toContain("elsewhere");
});
