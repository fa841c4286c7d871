import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { goal } from "../../extensions/goal/index.ts";
import { queue } from "../../extensions/queue/index.ts";
import { skills } from "../../extensions/skills/index.ts";
import { readLog } from "../../hooks/log/reader.ts";
import { ROOT } from "../support/environment.ts";
import { createProjectFixture } from "../support/hooks.ts";
import { createTestHost } from "../support/host.ts";
import { DATABASES, HOME_FILES, LOAD_SKILL } from "./sample.ts";

const STATE = "~/.local/state/hookcell";
const FORBIDDEN = { tool_input: { command: "forbidden" } };

/** Creates a HOME with the state that `write-sample.ts` stored. */
function createSampleFixture() {
  const fixture = createProjectFixture(
    Object.fromEntries(Object.entries(HOME_FILES).map(([name, text]) => [`~/${name}`, text])),
  );
  cpSync(join(ROOT, "test/fixtures/state-v1"), fixture.path(STATE), { recursive: true });
  const createHost = (script = []) => createTestHost(script, { fixture, extensions: [queue, goal, skills] });
  return { ...fixture, createHost, queryLog: (read) => readLog({ state: fixture.path(STATE) }, read) };
}

const getOnlyThreadId = (session) => session.listThreads({ all: true })[0].id;

describe("format version 1", () => {
  test("of trust.db provides its approvals, grants, disabled hooks and removed guards", async () => {
    const fixture = createSampleFixture();
    const { hooks } = await fixture.list();
    expect(hooks.map(({ trust }) => trust)).toEqual(["trusted", "trusted", "disabled"]);
    expect(hooks[0].grants).toContain("env:LEVEL");
    fixture.write({ "~/.config/hookcell/hooks.json": {}, "~/hooks/guard.sh": "" });
    expect(await fixture.fire(FORBIDDEN)).toMatchObject({ outcome: "block", reason: "No" });
  });

  test("of log.db provides its runs and decisions, and accepts new rows", async () => {
    const fixture = createSampleFixture();
    expect(fixture.queryLog((log) => log.listRuns())).toMatchObject([
      { event: "SubagentStop", session: "one", stderr: "Not yet", exitCode: 2, payload: { cwd: "/home/sample/app" } },
      { event: "PreToolUse", subject: "Bash", status: "blocked", reason: "No", command: "sh ~/hooks/guard.sh" },
    ]);
    expect(fixture.queryLog((log) => log.listDecisions())).toMatchObject([
      { action: "trust", grants: ["env:LEVEL"] },
      ...["trust", "trust", "disable"].map((action) => ({ action })),
    ]);
    expect(fixture.queryLog((log) => log.getStats())).toMatchObject([{ runs: 1 }, { runs: 1 }]);
    await fixture.fire();
    expect(fixture.queryLog((log) => log.listRuns().at(-1))).toMatchObject({ seq: 3, status: "completed" });
  });

  test("of the host's databases provides a thread, its goal, its queued message and an approved skill", async () => {
    const fixture = createSampleFixture();
    const threadDatabase = new Sqlite(fixture.path(`${STATE}/threads.sqlite`));
    threadDatabase.prepare("update threads set record = replace(record, '/home/sample', ?)").run(fixture.home);
    threadDatabase.close();
    const { session, model } = fixture.createHost(["Done.", LOAD_SKILL, "Done."]);
    const id = getOnlyThreadId(session);
    expect(session.api(goal).get(id)).toMatchObject({ objective: "Ship it.", status: "paused", tokenBudget: 5000 });
    const turnEndEvents = session.readThread(id).events.filter(({ type }) => type === "turn.ended");
    expect(turnEndEvents.map(({ status }) => status)).toEqual(["completed", "interrupted"]);

    await (await session.resumeThread(id)).settled();
    expect(model.requests[0].text).toMatch(/Review it.*Read every line.*hook: No.*Done.*Go on.*And then this/s);
    await (await session.startThread()).run("Again.");
    expect(model.requests[2].text).toContain("Read every line.");
  });

  test("of a thread is deleted with its goal and its queued message", async () => {
    const fixture = createSampleFixture();
    const { session } = fixture.createHost();
    const id = getOnlyThreadId(session);
    const countRows = (name, table) => {
      const database = new Sqlite(fixture.path(`${STATE}/${name}.sqlite`));
      const count = database.prepare(`select count(*) from ${table} where thread_id = ?`).pluck().get(id);
      database.close();
      return count;
    };
    const countAllRows = () => [
      countRows("threads", "events"),
      countRows("extensions/goal/goal", "thread_goals"),
      countRows("extensions/queue/queue", "messages"),
    ];
    expect(countAllRows()).not.toContain(0);
    await session.deleteThread(id);
    expect(countAllRows()).toEqual([0, 0, 0]);
  });
});

/** For each database, an operation that opens it and either throws or returns the messages for the user. */
const OPERATIONS = {
  "trust.db": (fixture) => fixture.fire(),
  "log.db": (fixture) => fixture.queryLog((log) => log.listRuns()),
  "threads.sqlite": (fixture) => fixture.createHost().session.listThreads(),
  "extensions/goal/goal.sqlite": (fixture) => fixture.createHost().session.api(goal).get("any"),
  "extensions/queue/queue.sqlite": (fixture) => collectTurnWarnings(fixture),
  "extensions/skills/skills.sqlite": (fixture) => collectTurnWarnings(fixture),
};

async function collectTurnWarnings(fixture) {
  const host = fixture.createHost(["Done."]);
  const { thread, error } = await host.run();
  await thread.settled();
  return [error?.message, ...host.getWarnings()];
}

test.for(DATABASES)("a newer format of %s is rejected, and the file is unchanged", async (name) => {
  const fixture = createSampleFixture();
  const file = fixture.path(`${STATE}/${name}`);
  const database = new Sqlite(file);
  expect(database.pragma("user_version", { simple: true })).toBe(1);
  database.exec("PRAGMA user_version = 99").close();
  const originalBytes = readFileSync(file);

  const message = await Promise.resolve(fixture).then(OPERATIONS[name]).then(String, String);
  expect(message).toMatch(new RegExp(`${name} has format version 99.*Upgrade hookcell`));
  expect(readFileSync(file).equals(originalBytes)).toBe(true);
});
