import { expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { withPrivateEtc } from "../../support/etc.ts";
import { createProjectFixture } from "../../support/hooks.ts";

const GUARD = 'cat > /tmp/input && grep -q Bash /tmp/input && { echo "refused $(cat ~/flag)" >&2; exit 2; }; exit 0';
const FILL_DISK_COMMAND = 'cat /dev/zero > "$homes/filler" 2>/dev/null';

/** Runs `script` with `homes` on a tmpfs, where `fire EVENT` prints a verdict. Returns the verdicts. */
async function runOnSmallDisk(tmpfsOptions, script) {
  const hooks = {
    ...createHooksConfig("PreToolUse", GUARD).hooks,
    ...createHooksConfig("Stop", "echo -n x >> ~/flag").hooks,
  };
  const fixture = createProjectFixture({ ".claude/settings.json": { hooks }, "~/.gitconfig": "[user]\nname = Test" });
  await fixture.trust();
  fixture.write({ "PreToolUse.json": fixture.payload(), "Stop.json": fixture.payload({ hook_event_name: "Stop" }) });
  const setup = `node=$1 cli=$2 homes=$HOME/.local/state/hookcell/homes
    fire() { "$node" "$cli" fire --json < "$1.json" | tr -d '\\n'; echo; }
    mkdir -p "$homes" && mount -t tmpfs -o ${tmpfsOptions} small "$homes" && mount -t tmpfs -o size=16m shm /dev/shm || exit`;
  const { stdout } = await fixture.cli([], {
    prefix: [...withPrivateEtc(fixture), "sh", "-c", `${setup}\n${script}`, "sh"],
  });
  return stdout.split("\n").map((line) => JSON.parse(line));
}

test("a guard works while its /tmp is full, and data written meanwhile is kept", async () => {
  const script = `fire Stop; ${FILL_DISK_COMMAND}; fire Stop; fire PreToolUse; rm "$homes/filler"; fire PreToolUse`;
  const [, , whileFull, afterwards] = await runOnSmallDisk("size=12m", script);
  expect([whileFull.reason, afterwards.reason]).toEqual(["refused xx", "refused xx"]);
});

test("hooks run when their private directories cannot be created", async () => {
  const [stop, guard] = await runOnSmallDisk("size=1m,nr_inodes=1", "fire Stop; fire PreToolUse");
  expect(stop.runs[0].status).toBe("completed");
  expect(guard.reason).toBe("refused x");
});

test.for(["", "fire Stop >/dev/null;"])("hooks run when the state directory is read-only (%s)", async (earlierRun) => {
  const script = `${earlierRun} mount -o remount,ro "$homes" || exit; fire Stop; fire PreToolUse`;
  const [stop, guard] = await runOnSmallDisk("size=12m", script);
  expect(stop.runs[0]).toMatchObject({ status: "completed", exitCode: 0 });
  expect(guard.reason).toBe(earlierRun ? "refused xx" : "refused x");
});

test("a gate blocks when memory is full too", async () => {
  const script = `fire Stop; ${FILL_DISK_COMMAND}; cat /dev/zero > /dev/shm/filler 2>/dev/null; fire PreToolUse`;
  const [, guard] = await runOnSmallDisk("size=12m", script);
  expect(guard).toMatchObject({ outcome: "block", runs: [{ cause: "no-sandbox" }] });
});
