import { expect, test } from "vitest";
import { RETRACTION_NOTICE } from "../../../engine/host/state/history.ts";
import { attribution } from "../../../extensions/attribution/index.ts";
import { createExtension, createTestHost, createTool } from "../../support/host.ts";
import { startTestServer } from "../../support/serve.ts";

const createHost = (script, settings = { enabled: true }) =>
  createTestHost(script, { extensions: [attribution], settings: { attribution: settings } });

const listContextTexts = ({ getEvents }) =>
  getEvents("item.completed").flatMap(({ item }) => (item.source === "attribution" ? item.text : []));

test("the model gets the instructions once, and again after a change or a compaction", async () => {
  const host = createHost(["One.", "Two.", "Three.", "Summary.", "Four."]);
  const { thread } = await host.run();
  await thread.run("Again.");
  host.session.configure("attribution", {
    enabled: true,
    commit: "Co-authored-by: A <a@example.com>",
    pull_request: "",
  });
  await thread.run("Again.");
  await thread.compact();
  await thread.run("Again.");
  const [defaultText, changedText, ...rest] = listContextTexts(host);
  expect(defaultText).toMatch(/commit.*\nAssisted-by: hookcell\n.*pull request.*\nGenerated with hookcell\.\n/s);
  expect(changedText).toMatch(/\nCo-authored-by: A <a@example.com>\n\nAdd no attribution to pull requests/);
  expect(rest).toEqual([changedText]);
});

test("the instructions are retracted once when the setting turns off, and sent again when it turns on", async () => {
  const host = createHost(["One.", "Two.", "Three.", "Four."]);
  const { thread } = await host.run();
  for (const enabled of [false, false, true]) {
    host.session.configure("attribution", { enabled });
    await thread.run("Again.");
  }
  const [instructions, ...rest] = listContextTexts(host);
  expect(rest).toEqual([RETRACTION_NOTICE, instructions]);
});

test.for(["resumeThread", "forkThread"])("%s without the extension retracts compacted instructions", async (method) => {
  const first = createHost(["One.", "Summary."]);
  const { thread } = await first.run();
  await thread.compact();
  await first.session.close();
  const second = createTestHost(["Two."], { fixture: first.fixture });
  await (await second.session[method](thread.id)).run("Again.");
  expect(JSON.stringify(second.model.requests[0])).toContain(RETRACTION_NOTICE);
});

test("an optional extension that is off has no context, tools or commands", async () => {
  const contributors = {
    tools: () => [createTool("extra")],
    commands: { extra: { description: "", run: () => "ran" } },
  };
  const extensions = [attribution, createExtension("extra", contributors, { optional: true })];
  const host = createTestHost([{ tool: "extra", input: {} }, "Done."], { extensions });
  const { thread } = await host.run();
  expect(listContextTexts(host)).toEqual([]);
  expect(host.getToolCalls()).toMatchObject([{ outcome: "invalid" }]);
  await expect(thread.command("/extra")).rejects.toMatchObject({ code: "command-unknown" });
});

test("a client of serve gets the trailer after a turn that changed a file", async () => {
  const script = ["Nothing to do.", { tool: "Write", input: { file_path: "a", content: "a" } }, "Done."];
  const app = await startTestServer(script, {
    extensions: [attribution],
    settings: { attribution: { enabled: true } },
  });
  const threadId = await app.startThread();
  await app.runTurn(threadId);
  await app.runTurn(threadId);
  await app.disconnect();
  expect(app.getAllParams("warning")).toEqual([
    { threadId, message: "If you commit this yourself, add: Assisted-by: hookcell" },
  ]);
});
