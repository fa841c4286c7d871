import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { readLog } from "../../hooks/log/reader.ts";
import { createGatewayFixture, matchDenial } from "../engine/gateway/installed-gateway.ts";
import { createHooksConfig } from "../support/environment.ts";
import { sampleIntegers } from "../support/fuzz.ts";
import { createGuardScript, createStressFixture, HOOKS_FILE, STATE_DIRECTORY } from "./fixtures.ts";

const TRUST_DB = `${STATE_DIRECTORY}/trust.db`;
const LOG_DB = `${STATE_DIRECTORY}/log.db`;
const GUARD = {
  [HOOKS_FILE]: createHooksConfig("PreToolUse", "sh ~/hooks/guard.sh"),
  "~/hooks/guard.sh": createGuardScript("forbidden"),
};
const FORBIDDEN = { tool_input: { command: "forbidden" } };

const flipBit = (bytes, offset, bit) => [
  `bit ${bit} of byte ${offset}`,
  Buffer.from(bytes).fill(bytes[offset] ^ (1 << bit), offset, offset + 1),
];

/** Returns `[description, bytes]` pairs that simulate truncation, overwritten pages and bit flips in `bytes`. */
async function createCorruptions(bytes) {
  const pageOffsets = Array.from({ length: bytes.length / 4096 }, (_, page) => page * 4096);
  const fillRange = (value, from, length) => Buffer.from(bytes).fill(value, from, from + length);
  const nonZeroOffsets = [...bytes.keys()].filter((offset) => bytes[offset] !== 0);
  return [
    ...[1, 100, ...pageOffsets].map((offset) => [`cut at ${offset}`, bytes.subarray(0, offset)]),
    ...pageOffsets.map((offset) => [`a page of zeros at ${offset}`, fillRange(0, offset, 4096)]),
    ...pageOffsets.map((offset) => [`a sector of zeros at ${offset + 3584}`, fillRange(0, offset + 3584, 512)]),
    ...pageOffsets.map((offset) => [`a page of text at ${offset}`, fillRange("garbage ", offset, 4096)]),
    ...(await sampleIntegers(nonZeroOffsets.length * 8, 150)).map((bit) =>
      flipBit(bytes, nonZeroOffsets[bit >> 3], bit % 8),
    ),
  ];
}

test("for any corruption of trust.db, the guard refuses, or the event fails and names the file", async () => {
  const fixture = createStressFixture(GUARD);
  await fixture.trust();
  const originalBytes = readFileSync(fixture.path(TRUST_DB));
  // The SQLite record header, which precedes an approval's id, encodes the type of each column.
  const [{ id }] = (await fixture.list()).hooks;
  const header = [1, 2, 3, 4, 5, 6, 7, 8, 9].flatMap((distance) =>
    [0, 6].map((bit) => flipBit(originalBytes, originalBytes.indexOf(id) - distance, bit)),
  );
  for (const [description, bytes] of [...(await createCorruptions(originalBytes)), ...header]) {
    for (const suffix of ["-wal", "-shm"]) rmSync(fixture.path(TRUST_DB + suffix), { force: true });
    writeFileSync(fixture.path(TRUST_DB), bytes);
    const output = await fixture.fire(FORBIDDEN).then(({ reason, messages }) => reason ?? messages.join(), String);
    expect(output, description).toMatch(/^No forbidden$|trust\.db/);
  }
});

test("for any corruption of log.db, the verdict is the same", async () => {
  const fixture = createStressFixture(GUARD);
  await fixture.trust();
  await fixture.fire(FORBIDDEN);
  for (const [description, bytes] of (await createCorruptions(readFileSync(fixture.path(LOG_DB)))).slice(0, -130)) {
    for (const suffix of ["-wal", "-shm"]) rmSync(fixture.path(LOG_DB + suffix), { force: true });
    writeFileSync(fixture.path(LOG_DB), bytes);
    expect(await fixture.fire(FORBIDDEN), description).toMatchObject({ outcome: "block", reason: "No forbidden" });
  }
});

test("while trust.db is locked against readers, the guard still decides each call", async () => {
  const fixture = await createGatewayFixture(GUARD);
  const lockConnection = new Sqlite(fixture.path(TRUST_DB)).exec("PRAGMA locking_mode = exclusive; BEGIN EXCLUSIVE");
  expect(await fixture.sendBashCall("fine")).toEqual({});
  expect(await fixture.sendBashCall("forbidden")).toMatchObject(matchDenial("No forbidden"));
  lockConnection.close();
  expect([await fixture.sendBashCall("fine"), await fixture.sendBashCall("forbidden")]).toMatchObject([
    {},
    matchDenial("No forbidden"),
  ]);
});

test("while writers hold both databases, verdicts are still returned, and the runs are logged afterwards", async () => {
  const fixture = await createGatewayFixture(GUARD);
  const lockConnections = [TRUST_DB, LOG_DB].map((file) => new Sqlite(fixture.path(file)).exec("BEGIN IMMEDIATE"));
  for (let round = 0; round < 10; round++)
    expect(await fixture.sendBashCall("forbidden")).toMatchObject(matchDenial("No forbidden"));
  for (const lockConnection of lockConnections) lockConnection.close();
  await expect
    .poll(() => readLog({ state: fixture.path(STATE_DIRECTORY) }, (log) => log.listRuns()), { timeout: 30_000 })
    .toHaveLength(10);
});

test.for([
  [
    "renamed",
    (fixture) => [TRUST_DB, LOG_DB].map((file) => renameSync(fixture.path(file), fixture.path(`${file}.old`))),
  ],
  [
    "deleted with their journals",
    (fixture) =>
      readdirSync(fixture.path(STATE_DIRECTORY))
        .filter((name) => name.includes(".db"))
        .map((name) => rmSync(fixture.path(`${STATE_DIRECTORY}/${name}`))),
  ],
])("a running session obeys and logs to the new databases once the old are %s", async ([, discardDatabases]) => {
  const fixture = await createGatewayFixture(GUARD);
  const readLoggedStderr = () =>
    readLog({ state: fixture.path(STATE_DIRECTORY) }, (log) => log.listRuns().map(({ stderr }) => stderr));
  expect(await fixture.sendBashCall("forbidden")).toMatchObject(matchDenial("No forbidden"));
  await expect.poll(readLoggedStderr, { timeout: 30_000 }).toEqual(["No forbidden"]);

  discardDatabases(fixture);
  fixture.write({ "~/hooks/guard.sh": createGuardScript("banned") });
  expect(await fixture.cli(["trust", "--all", "--yes"])).toMatchObject({ exitCode: 0, stderr: "" });
  expect(await fixture.sendBashCall("banned")).toMatchObject(matchDenial("No banned"));
  await expect.poll(readLoggedStderr, { timeout: 10_000 }).toEqual(["No banned"]);
});
