import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { withPrivateEtc } from "../../support/etc.ts";
import { createApprovedHookFixture } from "../../support/hooks.ts";

const STATE = "~/.local/state/hookcell";
const STOP = { hook_event_name: "Stop" };
const createStopHook = () =>
  createApprovedHookFixture("echo unfinished >&2; exit 2", {
    event: "Stop",
    files: { "~/.config/hookcell/config.toml": "[limits]\nstop_blocks = 2" },
  });

test.for([
  ["writers", "BEGIN IMMEDIATE"],
  ["readers", "PRAGMA locking_mode = exclusive; BEGIN EXCLUSIVE"],
])("while trust.db is locked against %s, a Stop hook blocks up to its limit", async ([, statement]) => {
  const fixture = await createStopHook();
  const lockingConnection = new Sqlite(fixture.path(`${STATE}/trust.db`)).exec(statement);
  onTestFinished(() => void lockingConnection.close());
  const hooks = fixture.open();
  const fireStop = () => hooks.fire(fixture.payload(STOP));
  expect([await fireStop(), await fireStop(), await fireStop()]).toMatchObject([
    { outcome: "block", reason: "unfinished" },
    { outcome: "block" },
    { outcome: "proceed", capped: true },
  ]);
});

test("a Stop hook blocks when the state directory's file system is full", async () => {
  const fixture = await createStopHook();
  await fixture.fire(STOP);
  const fillDiskScript = `set -e; state=$1; shift; cp -a "$state" "$state.copy"; mount -t tmpfs -o size=1m small "$state"
    cp -a "$state.copy/." "$state"; head -c 1048576 /dev/zero >"$state/filler" 2>/dev/null && exit 99; exec "$@"`;
  const prefix = [...withPrivateEtc(fixture), "sh", "-c", fillDiskScript, "sh", fixture.path(STATE)];
  const { stdout } = await fixture.cli(["fire", "--json"], { prefix, input: fixture.payload(STOP) });
  expect(JSON.parse(stdout)).toMatchObject({ outcome: "block", reason: "unfinished" });
});
