import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { execa } from "execa";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { viewOf } from "../../../engine/host/index.ts";
import { queue } from "../../../extensions/queue/index.ts";
import { ROOT } from "../../support/environment.ts";
import { createTestHost } from "../../support/host.ts";

/** Runs turns in an infinite loop, with queued messages and compactions, and prints the id of each committed item. */
const WORKER = `
  import { writeSync } from "node:fs";
  import { createSession } from "hookcell";
  import { queue } from "hookcell/queue";
  import { scriptedModel } from "hookcell/testing";
  const [cwd, id] = process.argv.slice(1);
  const session = createSession({
    cwd,
    extensions: [queue],
    model: scriptedModel(({ index, tools }) =>
      tools.length === 0 || index % 3 === 2
        ? "Done."
        : { text: "Working.", calls: [{ tool: "slow" }, { tool: "slow" }], usage: { input: index % 7 === 6 ? 127000 : 9 } }),
    onEvent: ({ type, item }) => type === "item.completed" && writeSync(1, item.id + "\\n"),
  });
  const thread = await session.resumeThread(id, {
    dynamicTools: [{ name: "slow", description: "", inputSchema: {} }],
    onDynamicCall: () => new Promise((resolve) => setTimeout(resolve, 1, "ok")),
  });
  for (;;) {
    for (const text of ["One.", "Two."]) {
      const { messageId, turnId } = await thread.send(text);
      if (!turnId) writeSync(1, messageId + " queued\\n");
    }
    await thread.settled();
  }`;

test("killing the host at random points loses no committed item or queued message, and leaves nothing open", async () => {
  const host = createTestHost(() => "Done.", { extensions: [queue] });
  const first = await host.session.startThread();
  await first.close();
  const printed = [];

  for (const [lines, delayMicroseconds] of await fc.sample(fc.tuple(fc.integer({ min: 1, max: 60 }), fc.nat(2000)), {
    seed: 7,
    numRuns: 8,
  })) {
    const args = ["--input-type=module", "-e", WORKER, host.project, first.id];
    const worker = execa(process.execPath, args, { cwd: ROOT, env: host.env, extendEnv: false, reject: false });
    let lineCount = 0;
    for await (const line of worker) {
      printed.push(line);
      if (++lineCount !== lines) continue;
      for (const deadline = performance.now() + delayMicroseconds / 1000; performance.now() < deadline;);
      worker.kill("SIGKILL");
    }
    expect(await worker).toMatchObject({ signal: "SIGKILL", stderr: "" });
  }

  const thread = await host.session.resumeThread(first.id);
  await thread.settled();
  const { events } = host.session.readThread(first.id);
  const turns = viewOf(events);
  const ids = thread.history().map(({ id }) => id);
  const items = printed.filter((line) => !line.endsWith("queued"));
  const queued = printed.flatMap((line) => /^(.*) queued$/.exec(line)?.[1] ?? []);
  expect(queued.length).toBeGreaterThan(0);
  expect(ids.filter((id) => queued.includes(id))).toEqual(queued);
  expect(ids.filter((id) => items.includes(id))).toEqual(items);
  expect(new Set(ids).size).toBe(ids.length);
  expect(turns.filter(({ end, running }) => !end || running.length > 0)).toEqual([]);
  expect(events.filter(({ type }) => type === "turn.ended")).toHaveLength(turns.length);
  expect(turns.filter(({ end }) => end.reason === "crash").length).toBeGreaterThan(0);
  const database = new Sqlite(join(host.home, ".local/state/hookcell/threads.sqlite"));
  expect(database.pragma("integrity_check", { simple: true })).toBe("ok");
  database.close();
});
