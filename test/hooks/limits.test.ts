import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { describe, expect, test } from "vitest";
import { createGatewayFixture, matchDenial } from "../engine/gateway/installed-gateway.ts";
import { createHooksConfig } from "../support/environment.ts";
import { BLOCK, createApprovedHookFixture, createProjectFixture } from "../support/hooks.ts";

// The heap limit is tested in sandbox/lifetime.test.ts, and the log limits in log/writer.test.ts.

const CONFIG = "~/.config/hookcell/config.toml";
const HOOKS_FILE = "~/.config/hookcell/hooks.json";
const createFixtureWithLimit = (setting, handlers, event = "PreToolUse") =>
  createApprovedHookFixture(handlers, { event, files: { [CONFIG]: `limits.${setting}` } });

test("timeout_seconds caps a longer handler timeout, and does not extend a shorter one", async () => {
  const fixture = await createFixtureWithLimit(
    "timeout_seconds = 0.3",
    [0.31, 0.29].map((timeout) => ({ command: `sleep 60; : ${timeout}`, timeout })),
  );
  const { runs } = await fixture.fire();
  expect(runs.map(({ detail }) => /killed after (\S+) s/.exec(detail)?.[1])).toEqual(["0.3", "0.29"]);
});

test("output_bytes counts stdout and stderr together, and one byte more fails the hook", async () => {
  const fixture = await createFixtureWithLimit(
    "output_bytes = 1000",
    [500, 501].map((bytes) => `printf %500s; printf %${bytes}s >&2`),
  );
  expect(await fixture.fire()).toMatchObject({ outcome: "ask", runs: [{ cause: null }, { cause: "overflow" }] });
});

describe("payload_bytes accepts a payload of that size and rejects one byte more", () => {
  const files = { [CONFIG]: "limits.payload_bytes = 2000", [HOOKS_FILE]: createHooksConfig("PreToolUse", BLOCK) };
  const createPayloadOfSize = (fixture, bytes) => {
    const serializePayload = (command) => JSON.stringify(fixture.payload({ tool_input: { command } }));
    return serializePayload("é".repeat(100) + "x".repeat(bytes - 200 - Buffer.byteLength(serializePayload(""))));
  };

  test.for([["fire"], ["hook", "--host", "claude"]])("in hookcell %s", async (args) => {
    const fixture = createProjectFixture(files);
    await fixture.trust();
    const [atLimit, overLimit] = await Promise.all(
      [2000, 2001].map((bytes) => fixture.cli(args, { input: createPayloadOfSize(fixture, bytes), all: true })),
    );
    expect([atLimit.all, overLimit.all]).toEqual([
      expect.stringContaining("refused"),
      expect.stringContaining("limits.payload_bytes"),
    ]);
  });

  test("in the library", async () => {
    const fixture = createProjectFixture(files);
    await fixture.trust();
    expect(await fixture.fire(JSON.parse(createPayloadOfSize(fixture, 2000)))).toMatchObject({ reason: "refused" });
    await expect(fixture.fire(JSON.parse(createPayloadOfSize(fixture, 2001)))).rejects.toMatchObject({
      code: "payload-too-large",
    });
  });

  test("in the daemon, which blocks the event", async () => {
    const fixture = await createGatewayFixture(files);
    expect(await fixture.sendBashCall("x".repeat(2000))).toMatchObject(matchDenial("limits.payload_bytes"));
  });
});

test("config_bytes reads a file of that size; one byte more is reported, and its approved guard still refuses", async () => {
  const config = JSON.stringify(createHooksConfig("PreToolUse", BLOCK));
  const fixture = createProjectFixture({ [CONFIG]: "limits.config_bytes = 500", [HOOKS_FILE]: config.padEnd(500) });
  await fixture.trust();
  expect(await fixture.fire()).toMatchObject({ reason: "refused", messages: [] });
  fixture.write({ [HOOKS_FILE]: config.padEnd(501) });
  const { reason, messages } = await fixture.fire();
  expect([reason, messages[0]]).toEqual(["refused", expect.stringContaining("501 bytes, and the limit is 500")]);
});

test.for([
  ["hook_context_tokens", 1],
  ["event_context_tokens", 2],
])("%s delivers that many tokens intact, and truncates one more", async ([setting, hookCount]) => {
  const fixture = await createFixtureWithLimit(
    `${setting} = 600`,
    ["cat 0", "cat 1"].slice(0, hookCount),
    "UserPromptSubmit",
  );
  const repeatWord = (word, count) => Array(count).fill(word).join(" ");
  async function measureContext(extraTokens) {
    const texts = [repeatWord("one", 600 / hookCount + extraTokens), repeatWord("two", 600 / hookCount)].slice(
      0,
      hookCount,
    );
    fixture.write({ ...texts });
    const { context, messages } = await fixture.fire({ hook_event_name: "UserPromptSubmit", prompt: "Go." });
    return { tokens: context.reduce((sum, text) => sum + countTokens(text), 0), messages };
  }
  expect(await measureContext(0)).toEqual({ tokens: 600, messages: [] });
  const overLimit = await measureContext(1);
  expect(overLimit.tokens).toBeLessThanOrEqual(600);
  expect(overLimit.messages).toEqual([expect.stringMatching(/600 tokens.*The whole text is in/)]);
});

test("stop_blocks limits the number of Stop blocks in a turn", async () => {
  const fixture = await createFixtureWithLimit("stop_blocks = 2", BLOCK, "Stop");
  const fireStop = async () => (await fixture.fire({ hook_event_name: "Stop", turn_id: "t" })).outcome;
  expect([await fireStop(), await fireStop(), await fireStop()]).toEqual(["block", "block", "proceed"]);
});
