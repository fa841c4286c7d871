import { expect, test } from "vitest";
import { history } from "../../../extensions/history/index.ts";
import { createPrintCommand, createTestHost } from "../../support/host.ts";

const createHost = (script, options = {}) =>
  createTestHost(script, { extensions: [history], settings: { history: { enabled: true } }, ...options });

const writeNote = (name, text, append) => ({ tool: "notes_write", input: { name, text, append } });
const searchHistory = (query, before) => ({ tool: "history_search", input: { query, before } });

test("the model finds and reads what compaction removed, also in plan mode", async () => {
  const host = createHost([
    "Noted.",
    "Summary.",
    searchHistory("PORT (IS"),
    {
      calls: [
        { tool: "history_read", input: { index: 0 } },
        { tool: "history_read", input: { index: 99 } },
      ],
    },
    searchHistory("8731"),
    "Done.",
  ]);
  const { thread } = await host.run("The port (is 8731).", { mode: "plan" });
  await thread.compact();
  await thread.run("Which?");
  expect(host.model.requests[2].text).not.toContain("8731");
  expect(host.model.requests[2].text).toContain("history_search and history_read still reach them");
  const [search, read, pastEnd, secondSearch] = host.getToolCalls();
  expect(search.output).toBe("index 0, offset 0: [user] The port (is 8731).");
  expect(read.output).toMatch(/^index 0: \[user\] The port .*\[assistant\] Noted\..*End of the history\.$/s);
  expect(pastEnd).toMatchObject({ outcome: "failed", errorCode: "past-end" });
  expect(secondSearch.output).toBe(search.output);
});

test("pages of a long item join without loss, and pages of matches without overlap", async () => {
  const text = `x${"😀a".repeat(4500)}`;
  const readNextPage = ({ messages }) => {
    const [, index, offset] = /index: (\d+), offset: (\d+)\.$/.exec(messages.at(-1).text) ?? [];
    return index ? { tool: "history_read", input: { index: Number(index), offset: Number(offset) } } : "Done.";
  };
  const host = createHost([{ tool: "history_read", input: { index: 0 } }, readNextPage, readNextPage, readNextPage]);
  await host.run(text);
  const pages = host.getToolCalls().map(({ output }) => /^index 0: (.*)/.exec(output)[1]);
  expect(pages.join("")).toBe(`[user] ${text}`);

  const calls = Array.from({ length: 25 }, () => writeNote("n", 'say "needle"'));
  const paged = createHost([{ calls }, searchHistory('"needle"'), searchHistory('"needle"', 6), "Done."]);
  await paged.run();
  const [first, second] = paged.getToolCalls().slice(-2);
  expect(first.output).toMatch(/\nindex 6,.*\nFor more matches, pass before: 6\.$/);
  expect(second.output.match(/^index \d+/gm)).toEqual([5, 4, 3, 2, 1].map((index) => `index ${index}`));
});

test("notes return after a compaction in mid-turn and after a resume, and a fork has those of its last turn", async () => {
  const first = createHost([
    { calls: [writeNote("plan", "step A"), writeNote("plan", "step B", true), writeNote("old", "obsolete")] },
    "One.",
    { calls: [writeNote("old", ""), writeNote("late", "step C")], usage: { input: 10_000_000 } },
    "Summary.",
    "Two.",
  ]);
  const { thread, turnId } = await first.run();
  await thread.run("Again.");
  expect(first.model.requests[4].text).toContain("## plan\nstep A\nstep B\n\n## late\nstep C");
  expect(first.model.requests[4].text).not.toContain("obsolete");
  await first.session.close();

  const second = createHost(() => "Text.", { fixture: first.fixture });
  const readAfterCompaction = async (opened) => {
    await opened.compact();
    await opened.run("Again.");
    return second.model.requests.at(-1).text.match(/^## \w+/gm);
  };
  expect(await readAfterCompaction(await second.session.resumeThread(thread.id))).toEqual(["## plan", "## late"]);
  const fork = await second.session.forkThread(thread.id, { throughTurn: turnId });
  expect(await readAfterCompaction(fork)).toEqual(["## plan", "## old"]);
});

test("a note past the limit is a typed error, and is not kept", async () => {
  const host = createHost([
    { calls: [writeNote("a", "small"), writeNote("b", "x".repeat(16_000))] },
    "One.",
    "Summary.",
    "Two.",
  ]);
  const { thread, status } = await host.run("Go.", { ephemeral: true });
  await thread.compact();
  await thread.run("Again.");
  expect([status, host.getToolCalls()[1].errorCode]).toEqual(["completed", "notes-full"]);
  expect(host.model.requests[3].text.match(/^## \w+/gm)).toEqual(["## a"]);
});

test("a note that a hook blocks is not kept, a rewritten one is, and a withheld result cannot be found", async () => {
  const rewrite = {
    hookEventName: "PreToolUse",
    permissionDecision: "allow",
    updatedInput: { name: "b", text: "rewritten" },
  };
  const hooks = {
    PreToolUse: `case "$(cat)" in *forbidden*) echo No. >&2; exit 2;; *original*) ${createPrintCommand({ hookSpecificOutput: rewrite })};; esac`,
    PostToolUse: `if grep -q classified; then echo Withheld. >&2; exit 2; fi`,
  };
  const calls = [writeNote("a", "forbidden"), writeNote("b", "original"), { tool: "Read", input: { file_path: "f" } }];
  const host = createHost([{ calls }, "One.", "Summary.", searchHistory("assified"), "Two."], { hooks });
  host.write({ f: "classified" });
  const { thread } = await host.run();
  await thread.compact();
  await thread.run("Again.");
  expect(host.model.requests[3].text.match(/^## .*\n\w+/gm)).toEqual(["## b\nrewritten"]);
  expect(host.getToolCalls().at(-1).output).toBe("No item matches.");
});
