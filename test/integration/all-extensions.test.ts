import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { OPTIONAL_EXTENSIONS } from "../../cli/optional-extensions.ts";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { createDeferred } from "../support/host.ts";
import { createPng } from "../support/images.ts";
import { startProviderServer } from "../support/providers.ts";
import { createBarrier, scriptAgents } from "../support/subagents.ts";
import { createCliRunner } from "../support/users.ts";

const createCall = (tool, input = {}) => ({ tool, args: JSON.stringify(input) });
const createReply = (...calls) => ({ blocks: [{ thinking: "Next." }, ...calls] });

/** Lists the files under `directory` that contain `text`. */
function listFilesWithText(directory, text) {
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((file) => readFileSync(file).includes(text))
    .map((file) => relative(directory, file));
}

test("with every extension on, concurrent subagents stay apart, and deleting their thread erases its data", async () => {
  const fixture = createTestEnvironment();
  const images = { a: createPng(30, 20), b: createPng(40, 20) };
  fixture.write({
    "a.png": images.a,
    "b.png": images.b,
    "~/.config/hookcell/config.toml": Object.keys(OPTIONAL_EXTENSIONS)
      .map((name) => `[extensions.${name}]\nenabled = true\n`)
      .join(""),
    "~/.config/hookcell/hooks.json": createHooksConfig("PreToolUse", "! grep -q REFUSED || exit 2", {
      matcher: "board_post|notes_write",
    }),
  });
  const laterRequest = createDeferred();
  const barrier = createBarrier(2);
  const scriptSubagent = (name) => [
    () =>
      barrier().then(() =>
        createReply(
          createCall("Read", { file_path: `${name}.png` }),
          createCall("notes_write", { name: "seen", text: `CANARY note of ${name}` }),
          createCall("board_post", { channel: "work", text: "REFUSED" }),
          createCall("board_post", { channel: "work", text: `CANARY post of ${name}\x1b[2J` }),
        ),
      ),
    createReply(createCall("history_search", { query: "CANARY note" })),
    { text: `${name} is done.` },
  ];
  const answerThread = scriptAgents(
    {
      main: [
        createReply(...["a", "b"].map((name) => createCall("Agent", { name, prompt: name }))),
        createReply(createCall("board_search")),
        { text: "Done." },
      ],
      a: scriptSubagent("a"),
      b: scriptSubagent("b"),
      later: [() => laterRequest.resolve() ?? { text: "Later." }],
    },
    ({ body }) => body.messages[0].content[0].text,
  );
  const notes = [{ text: "CANARY memory", scope: "project" }];
  // Learning waits for `laterRequest`, so that the later thread's log has no copy of the note.
  const server = await startProviderServer((request) =>
    request.body.tools ? answerThread(request) : laterRequest.then(() => ({ text: JSON.stringify({ notes }) })),
  );
  const runCli = createCliRunner("ordinary", fixture);
  const runPrompt = (prompt) =>
    runCli(["run", prompt, "--model", "anthropic/claude-sonnet-5-6", "--base-url", server.url], {
      ANTHROPIC_API_KEY: "fake-key",
    });
  const getLastMessages = (prompt) =>
    JSON.stringify(server.requests.findLast(({ body }) => body.messages[0].content[0].text === prompt).body.messages);

  await runCli(["trust", "--all", "--yes"]);
  const { exitCode, stdout, stderr } = await runPrompt("main");
  expect([exitCode, stdout, stderr]).toEqual([0, "Done.", expect.not.stringContaining("\x1b")]);
  for (const [name, otherName] of ["ab", "ba"]) {
    expect(getLastMessages(name)).toContain(images[name].toString("base64"));
    expect(getLastMessages(name)).not.toContain(images[otherName].toString("base64"));
    expect(getLastMessages(name)).not.toContain(`note of ${otherName}`);
  }
  expect(
    getLastMessages("main")
      .match(/REFUSED|post of \w/g)
      .toSorted(),
  ).toEqual(["post of a", "post of b"]);

  await runPrompt("later");
  expect((await runCli(["memories"])).stdout).toContain("CANARY memory");
  const threadId = /^Thread (\S+)/.exec(stderr)[1];
  expect((await runCli(["thread", "delete", threadId])).stdout).toContain("and 2 subagent thread(s)");
  expect(listFilesWithText(fixture.home, "CANARY")).toEqual([]);
});
