import * as fc from "fast-check";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { describe, expect, test } from "vitest";
import { formatPatch, parsePatchCalls } from "../../agents/patch.ts";
import { parseDeclarations } from "../../hooks/discovery/declarations.ts";
import { compileMatcher } from "../../hooks/discovery/matcher.ts";
import { fitContext } from "../../hooks/output/context.ts";
import { parseHookResult } from "../../hooks/output/read.ts";
import { analyzeShellCommand } from "../../hooks/shell/scripts.ts";
import { EMPTY_HOOK_RESULT } from "../../policies/hook-result.ts";
import { mergeOutcomes } from "../../policies/merge.ts";
import { AGENTS } from "../../schemas/dialects.ts";
import { EVENT_NAMES, EVENTS } from "../../schemas/events.ts";
import { OUTCOMES } from "../../schemas/verdict.ts";
import { readConfigFile } from "../../system/config-file.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { cutToTokens } from "../../system/tokens.ts";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { createTextArbitrary, getRunParameters } from "../support/fuzz.ts";
import { createProjectFixture } from "../support/hooks.ts";

const agent = fc.constantFrom(...AGENTS);
const noise = createTextArbitrary([
  "{",
  "}",
  '"',
  "\\",
  "[",
  "]",
  ":",
  ",",
  "\n",
  "\ufeff",
  '{"a":',
  '{"a":"',
  "{}",
  "Welcome! ",
]);
const termination = fc.oneof(
  fc.constantFrom(0, 1, 2, 3, 137).map((code) => ({ kind: "exited", code })),
  fc.constantFrom({ kind: "timeout", afterMs: 1 }, { kind: "overflow", limitBytes: 1 }),
);

describe("the output parser", () => {
  const refusal = fc.constantFrom(
    { decision: "block" },
    { decision: "DENY", reason: 5 },
    { continue: false },
    { permissionDecision: "deny" },
    { hookSpecificOutput: { permissionDecision: "deny", hookEventName: "Banana" } },
    { hookSpecificOutput: { decision: { behavior: "deny" } } },
  );
  const blockingEvent = fc.constantFrom(
    ...EVENT_NAMES.filter((name) => ["block", "stop"].every((outcome) => EVENTS[name].outcomes.includes(outcome))),
  );

  test("preserves a refusal for any surrounding text and any exit status", async () => {
    const extra = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 3 });
    await fc.assert(
      fc.property(
        refusal,
        extra,
        noise,
        noise,
        termination,
        blockingEvent,
        agent,
        fc.boolean(),
        (hookOutput, extraFields, before, after, exitStatus, event, dialect, onStderr) => {
          const text = `${before}\n${JSON.stringify({ ...extraFields, ...hookOutput })}\n${after}`;
          // Skip a `before` that makes the refusal a nested value of another JSON object.
          fc.pre(!/:\s*(\[\s*)*$/.test(before));
          const { outcome } = parseHookResult(
            { ...exitStatus, stdout: onStderr ? "" : text, stderr: onStderr ? text : "" },
            event,
            dialect,
          );
          expect(["block", "stop"]).toContain(outcome);
        },
      ),
      getRunParameters(1500),
    );
  });

  test("grants nothing to output that is malformed, or from a hook that failed", async () => {
    const permissiveOutput = JSON.stringify({
      hookSpecificOutput: {
        permissionDecision: "allow",
        updatedInput: { a: 1 },
        tool_input: { a: 1 },
        additionalContext: "more",
        decision: { behavior: "allow" },
      },
    });
    const invalidExit = fc.oneof(
      fc.nat(permissiveOutput.length - 1).map((length) => ({ stdout: permissiveOutput.slice(0, length) })),
      noise
        .filter((text) => text.trim() !== "")
        .chain((text) => fc.constantFrom({ stdout: text + permissiveOutput }, { stdout: permissiveOutput + text })),
      fc
        .constantFrom('"continue":"yes"', '"systemMessage":[]', '"decision":"fine"')
        .map((field) => ({ stdout: permissiveOutput.replace("{", `{${field},`) })),
      termination.filter(({ code }) => code !== 0).map((exitStatus) => ({ ...exitStatus, stdout: permissiveOutput })),
    );
    await fc.assert(
      fc.property(invalidExit, fc.constantFrom("PreToolUse", "PermissionRequest"), agent, (exit, event, dialect) => {
        const { outcome, rewrite, context } = parseHookResult(
          { kind: "exited", code: 0, stderr: "", ...exit },
          event,
          dialect,
        );
        expect([outcome === "allow", rewrite, context]).toEqual([false, null, []]);
      }),
      getRunParameters(1500),
    );
  });

  test("maps any output to an outcome that the event supports", async () => {
    const key = fc.constantFrom(
      "decision",
      "continue",
      "reason",
      "hookSpecificOutput",
      "behavior",
      "permissionDecision",
      "updatedInput",
      "additionalContext",
      "hookEventName",
      "__proto__",
    );
    const value = fc.constantFrom("allow", "ask", "deny", "block", "approve", "constructor", false, true, null, 1, []);
    const stdout = fc.oneof(noise, fc.object({ key, values: [value], maxDepth: 3 }).map(JSON.stringify));
    await fc.assert(
      fc.property(stdout, termination, fc.constantFrom(...EVENT_NAMES), agent, (text, exitStatus, event, dialect) => {
        expect(["proceed", ...EVENTS[event].outcomes]).toContain(
          parseHookResult({ ...exitStatus, stdout: text, stderr: "" }, event, dialect).outcome,
        );
      }),
      getRunParameters(3000),
    );
  });

  test.for(["{", '{"', '{"a":', '{"a":1}', '"decision"', " ", '{"a":"\\'])(
    "finds a refusal after 4 MB of %s",
    (unit) => {
      const stdout = `${unit.repeat(4_000_000 / unit.length)}\n{"decision":"block"}`;
      expect(parseHookResult({ kind: "exited", code: 0, stdout, stderr: "" }, "PreToolUse", "claude").outcome).toBe(
        "block",
      );
    },
  );
});

test("the strongest outcome applies in any order of results, with the reasons of all results that have it", async () => {
  const hookResults = fc.array(fc.constantFrom(...OUTCOMES), { minLength: 1, maxLength: 8 }).map((outcomes) =>
    outcomes.map((outcome, id) => ({
      id: String(id),
      source: "user",
      result: { ...EMPTY_HOOK_RESULT, outcome, reason: `r${id}` },
    })),
  );
  await fc.assert(
    fc.property(
      hookResults.chain((all) => fc.tuple(fc.constant(all), fc.shuffledSubarray(all, { minLength: all.length }))),
      ([declared, shuffled]) => {
        const strongestOutcome = OUTCOMES[Math.max(...declared.map(({ result }) => OUTCOMES.indexOf(result.outcome)))];
        const reasons = declared
          .filter(({ result }) => result.outcome === strongestOutcome)
          .map(({ result }) => result.reason);
        expect(mergeOutcomes(EVENTS.PreToolUse, declared, true)).toEqual({
          outcome: strongestOutcome,
          reason: strongestOutcome === "proceed" ? null : reasons.join("\n"),
        });
        expect(mergeOutcomes(EVENTS.PreToolUse, shuffled, true).outcome).toBe(strongestOutcome);
      },
    ),
    getRunParameters(500),
  );
});

test("the order in which real hooks finish never changes the verdict", async () => {
  const outputs = fc.constantFrom(
    {},
    { decision: "approve" },
    { decision: "block", reason: "a" },
    { decision: "block", reason: "b" },
    { decision: "ask" },
    ...["x", "y"].flatMap((word) => [
      { hookSpecificOutput: { updatedInput: { command: word } } },
      { hookSpecificOutput: { additionalContext: word } },
    ]),
  );
  const fixture = createProjectFixture();
  await fc.assert(
    fc.property(fc.array(outputs, { minLength: 3, maxLength: 3 }), async (hookOutputs) => {
      fixture.write({
        "~/hooks.json": createHooksConfig(
          "PreToolUse",
          hookOutputs.map(
            (output, index) => `sleep $(cat delay${index}); echo ${quoteShellWord(JSON.stringify(output))}`,
          ),
        ),
      });
      const getVerdictWithDelays = async (delays) => {
        fixture.write(Object.fromEntries(delays.map((delay, index) => [`delay${index}`, delay])));
        const { runs: _, ...verdict } = await fixture.fire(
          { session_id: crypto.randomUUID() },
          { configs: [fixture.path("~/hooks.json")] },
        );
        return verdict;
      };
      expect(await getVerdictWithDelays(["0", "0.03", "0.06"])).toEqual(
        await getVerdictWithDelays(["0.06", "0.03", "0"]),
      );
    }),
    getRunParameters(8),
  );
});

test("a list of plain names matches exactly its members, and no pattern makes a matcher throw", async () => {
  const name = fc.stringMatching(/^[A-Za-z_][\w-]{0,6}$/);
  await fc.assert(
    fc.property(
      fc.array(name, { minLength: 1 }),
      name,
      fc.constantFrom("|", ",", " | ", ", "),
      fc.constantFrom("claude", "codex"),
      (names, other, separator, dialect) => {
        // Codex evaluates a matcher with any other character as a regex.
        fc.pre(dialect !== "codex" || /^[\w|]*$/.test(names.join(separator)));
        const { test: matches } = compileMatcher(names.join(separator), dialect);
        for (const tool of [...names, other, `${names[0]}x`])
          expect(matches({ names: [tool], aliases: [] })).toBe(names.includes(tool));
      },
    ),
    getRunParameters(300),
  );
  await fc.assert(
    fc.property(createTextArbitrary([..."()[]{}*+?|^$.\\ab", "(?i)", "(?!", "{2,}"], 10), agent, (pattern, dialect) => {
      const matcher = compileMatcher(pattern, dialect);
      expect(typeof (matcher.error ?? matcher.test({ names: ["aaab"], aliases: [] }))).toMatch(/string|boolean/);
    }),
    getRunParameters(1000),
  );
});

test("a digest ignores order and formatting, and changes with any field or byte", async () => {
  const fields = fc.record(
    {
      timeout: fc.integer({ min: 1, max: 3 }),
      async: fc.constant(true),
      onFailure: fc.constantFrom("ask", "block"),
      env: fc.constantFrom({ A: "1" }, { A: "1", B: "2" }),
      grants: fc.constantFrom(["network"], ["approve"]),
    },
    { requiredKeys: [] },
  );
  const version = fc.tuple(fields, fc.constantFrom("a", "b"));
  const fixture = createProjectFixture();
  const getDigest = async ([handler, code], isReversed) => {
    const entries = Object.entries({ command: "sh hooks/a.sh", ...handler });
    const handlers = [Object.fromEntries(isReversed ? entries.toReversed() : entries), "true"];
    fixture.write({
      "hooks/a.sh": "",
      "hooks/lib.sh": code,
      ".claude/settings.json": JSON.stringify(
        createHooksConfig("Stop", isReversed ? handlers.toReversed() : handlers),
        null,
        isReversed ? 0 : 4,
      ),
    });
    return (await fixture.list()).hooks.find(({ command }) => command !== "true").digest;
  };
  await fc.assert(
    fc.property(version, version, async (firstVersion, other) => {
      expect(await getDigest(firstVersion, true)).toBe(await getDigest(firstVersion, false));
      expect((await getDigest(firstVersion, false)) === (await getDigest(other, false))).toBe(
        JSON.stringify(firstVersion) === JSON.stringify(other),
      );
    }),
    getRunParameters(40),
  );
});

describe("the context limit", () => {
  const getTokenCount = (text) => countTokens(text, { disallowedSpecial: new Set() });
  const text = fc
    .array(
      fc.tuple(
        fc.constantFrom("word ", "a", " ", "\n", "日本", "🙂", "<|endoftext|>", "1", "x=f(y);", "é"),
        fc.nat(300),
      ),
      { maxLength: 8 },
    )
    .map((parts) => parts.map(([unit, count]) => unit.repeat(count)).join(""));

  test("is measured in tokens, splits no surrogate pair, and leaves text well below the limit unchanged", async () => {
    await fc.assert(
      fc.property(text, fc.integer({ min: 30, max: 1500 }), async (fullText, limit) => {
        const truncatedText = await cutToTokens(fullText, limit, () => "cut");
        expect([getTokenCount(truncatedText) <= limit, truncatedText.isWellFormed()]).toEqual([true, true]);
        if (getTokenCount(fullText) < limit - 20) expect(truncatedText).toBe(fullText);
      }),
      getRunParameters(100),
    );
  });

  test("applies to the total of all hooks", async () => {
    const { home } = createTestEnvironment();
    await fc.assert(
      fc.property(fc.array(text, { maxLength: 6 }), fc.integer({ min: 200, max: 3000 }), async (pieces, limit) => {
        const { context } = await fitContext(pieces, limit, home);
        expect(context.reduce((sum, piece) => sum + getTokenCount(piece), 0)).toBeLessThanOrEqual(limit);
      }),
      getRunParameters(30),
    );
  });
});

test("any command can be analyzed, and a quoted script has the correct source range", async () => {
  const shell = createTextArbitrary([
    ..."'\"`$(){}<>|&;\\\n #*~=",
    "sh ",
    "python3 ",
    "-c ",
    "cd ",
    "x.sh",
    "$(",
    "${",
    "<<E",
    "env ",
    "uv run ",
    "case ",
    "if ",
    "then ",
    "fi",
  ]);
  await fc.assert(
    fc.property(shell, (command) => {
      for (const { at } of analyzeShellCommand(command, undefined, new Map([["PWD", "/app"]])).scripts)
        expect(at === undefined || at[1] <= command.length).toBe(true);
    }),
    getRunParameters(3000),
  );
  await fc.assert(
    fc.property(createTextArbitrary([..." '\"$`\\*é;"], 6), (name) => {
      const command = `true && python3 -u ${quoteShellWord(`/app/${name}`)} x`;
      const [{ path, at }] = analyzeShellCommand(command, undefined, new Map()).scripts;
      expect([path, command.slice(...at)]).toEqual([`/app/${name}`, quoteShellWord(`/app/${name}`)]);
    }),
    getRunParameters(300),
  );
});

test("any config gives hooks or problems, and a valid entry is parsed despite invalid siblings", async () => {
  const fixture = createTestEnvironment();
  const parseConfig = (name, text) => {
    fixture.write({ [name]: text });
    const document = readConfigFile(fixture.path(name), 1e6);
    return "code" in document
      ? { declarations: [], problems: [document] }
      : parseDeclarations(document, {
          file: name,
          source: "user",
          owner: "hookcell",
          dialect: "claude",
          scope: "user",
        });
  };
  const key = fc.constantFrom(
    "hooks",
    "command",
    "type",
    "matcher",
    "args",
    "timeout",
    "env",
    "grants",
    "dialect",
    "if",
    "__proto__",
  );
  await fc.assert(
    fc.property(fc.anything({ key, maxDepth: 4 }), (entry) => {
      const { declarations } = parseConfig(
        "a.json",
        JSON.stringify({ hooks: { PreToolUse: [entry, { hooks: [entry, { command: "good" }] }] } }),
      );
      expect(declarations.map(({ definition }) => definition.handler.command)).toContain("good");
    }),
    getRunParameters(400),
  );
  await fc.assert(
    fc.property(
      createTextArbitrary([..."[]{}=,.\"'\n#", "[[hooks.Stop]]", "hooks", "command", '"x"', "1"]),
      fc.constantFrom("a.json", "a.toml"),
      (text, name) => {
        for (const { line } of parseConfig(name, text).problems)
          expect(line === null || (line >= 1 && line <= text.split("\n").length)).toBe(true);
      },
    ),
    getRunParameters(400),
  );
});

test("a Write call round-trips through a Codex patch", async () => {
  await fc.assert(
    fc.property(
      fc.array(createTextArbitrary(["*** Add File: x", "+", "-", " ", "@@"], 4), { minLength: 1 }),
      (lines) => {
        const call = {
          tool: "Write",
          input: { file_path: "/app/a", content: lines.map((line) => `${line}\n`).join("") },
        };
        expect(parsePatchCalls(formatPatch(call), "/")).toEqual([call]);
      },
    ),
    getRunParameters(200),
  );
});
