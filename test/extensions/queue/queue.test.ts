import { expect, test } from "vitest";
import { queue } from "../../../extensions/queue/index.ts";
import {
  createDeferred,
  createExtension,
  createPrintCommand,
  createTestHost,
  waitForever,
} from "../../support/host.ts";

const getPromptTexts = (thread) =>
  thread.history().flatMap(({ type, text, source }) => (type === "user" || source === "later" ? text : []));

test("messages sent during a turn are delivered in order, before a later extension can start a turn", async () => {
  const first = createDeferred();
  let shouldStartTurn = true;
  const later = createExtension("later", ({ threads }) => ({
    async threadIdle({ thread, cause }) {
      if (shouldStartTurn && cause !== "opened")
        shouldStartTurn = !(await threads.startIfIdle(thread.id, { context: "auto" })).started;
    },
  }));
  const host = createTestHost(({ index }) => (index === 0 ? first : "Done."), { extensions: [queue, later] });
  const thread = await host.session.startThread();
  const sent = await Promise.all(["a", "b", "c"].map((text) => thread.send(text)));
  expect(sent.map(({ turnId }) => turnId === null)).toEqual([false, true, true]);
  expect(await thread.command("/queue")).toBe("1. b\n2. c");
  first.resolve("Done.");
  await thread.settled();
  expect(getPromptTexts(thread)).toEqual(["a", "b", "c", "auto"]);
});

test("queued messages survive the session, precede new messages, and are delivered once", async () => {
  const first = createTestHost(waitForever, { extensions: [queue] });
  const thread = await first.session.startThread({ mode: "plan" });
  await Promise.all(["a", "b"].map((text) => thread.send(text)));
  await first.session.close({ graceMs: 0 });
  for (const text of ["c", "d"]) {
    const { session } = createTestHost(() => "Done.", { extensions: [queue], fixture: first.fixture });
    const resumed = await session.resumeThread(thread.id);
    await resumed.run(text);
    if (text === "d") expect(getPromptTexts(resumed)).toEqual(["a", "b", "c", "d"]);
    await session.close();
  }
});

test.each([
  ["blocked", "exit 2"],
  ["stopped", createPrintCommand({ continue: false })],
])("a queued message that a hook has %s is not retried", async (status, refuse) => {
  const host = createTestHost(() => "Done.", {
    extensions: [queue],
    hooks: { UserPromptSubmit: `! grep -q forbidden || ${refuse}` },
  });
  const thread = await host.session.startThread();
  const results = await Promise.all(["a", "forbidden", "c"].map((text) => thread.run(text)));
  await thread.settled();
  expect(results.map(({ status }) => status)).toEqual(["completed", status, "completed"]);
  expect(host.session.api(queue).list(thread.id)).toEqual([]);
});

test("a message that turnAdmission refuses stays queued until the queue is cleared", async () => {
  let admissionCount = 0;
  const admissionExtension = createExtension("gate", {
    turnAdmission: () => (admissionCount++ > 0 ? { refuse: "Closed." } : undefined),
  });
  const host = createTestHost(["Done."], { extensions: [queue, admissionExtension] });
  const thread = await host.session.startThread();
  await thread.send("a");
  await expect(thread.run("b")).rejects.toMatchObject({ code: "message-waits" });
  expect(host.getWarnings()).toEqual(["A queued message was not delivered: gate: Closed."]);
  expect([await thread.command("/queue clear"), await thread.command("/queue")]).toEqual([
    "Dropped 1.",
    "The queue is empty.",
  ]);
});

test("a message whose turn ends before delivery stays queued, and is not retried in a loop", async () => {
  const host = createTestHost([], {
    extensions: [queue],
    hooks: { SessionStart: createPrintCommand({ continue: false }) },
  });
  const thread = await host.session.startThread();
  await Promise.all(["a", "b"].map((text) => thread.send(text)));
  await thread.settled();
  expect(host.getEvents("turn.ended").map(({ status }) => status)).toEqual(["stopped", "stopped"]);
  expect(await thread.command("/queue")).toBe("1. b");
});
