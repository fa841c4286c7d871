import { expect, test } from "vitest";
import { samplePayload } from "../../agents/sample.ts";
import { createHooksConfig } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";
import { createGuardScript, createStressFixture, HOOKS_FILE, SETTINGS } from "./fixtures.ts";
import { createPendingTrustFixture, FILES, GUARDS, TRUST_ARGS } from "./scenarios.ts";

/** Copies HOME to a tmpfs with $1 free pages and $2 free inodes, runs the remaining arguments, and copies HOME back. */
const ON_SMALL_DISK = `set -e
pages=$1 files=$2 real=$HOME/../real; shift 2
mkdir -p "$real"; mount --bind "$HOME" "$real"; mount -t tmpfs -o size=64m,nr_inodes=1000 small "$HOME"
cp -a "$real/." "$HOME"; cd "$HOME/app"
set -- $(stat -f -c '%b %f %c %d %S' .) "$@"
mount -o "remount,size=$((($1 - $2 + pages) * $5)),nr_inodes=$(($3 - $4 + files))" "$HOME"; shift 5
status=0; "$@" || status=$?
find "$real" -mindepth 1 -delete; cp -a "$HOME/." "$real"; exit $status`;

/** Free pages and inodes, from zero to sufficient. Opening a database requires 8 pages. */
const FREE_SPACE_CASES = [
  ...[0, 1, 8, 10, 12, 16, 20, 24, 500].map((pages) => ({ pages, files: 500 })),
  ...[0, 1, 2, 3, 4, 6, 9].map((files) => ({ pages: 500, files })),
  // Enough for the gateway's copy of hookcell.
  { pages: 8000, files: 500 },
];

/** Runs the CLI with `args` from the same snapshot for each of `FREE_SPACE_CASES`, and yields each result. */
async function* runOnSmallDisks(fixture, args, options = {}) {
  fixture.saveSnapshot();
  for (const { pages, files } of FREE_SPACE_CASES) {
    fixture.restoreSnapshot();
    const prefix = [...withPrivateEtc(fixture), "sh", "-c", ON_SMALL_DISK, "sh", String(pages), String(files)];
    const result = await fixture.cli(args, { ...options, prefix });
    yield { ...result, description: `${pages} pages, ${files} files: ${result.stderr}` };
  }
}

test("trust on a full disk approves all hooks or reports the error, and loses no earlier approval", async () => {
  const { fixture, getRunSummaries, beforeApproval, afterApproval } = await createPendingTrustFixture();
  const exitCodes = new Set();
  for await (const { exitCode, stderr, description } of runOnSmallDisks(fixture, TRUST_ARGS)) {
    exitCodes.add(exitCode);
    expect(await getRunSummaries(), description).toEqual(exitCode === 0 ? afterApproval : beforeApproval);
    if (exitCode !== 0) expect(stderr, description).toMatch(/^hookcell: .*space/);
  }
  expect(exitCodes).toEqual(new Set([0, 1]));
});

test.for(["install", "uninstall"])(
  "%s on a full disk completes, or reports the error and changes nothing",
  async (command) => {
    const fixture = createStressFixture(FILES);
    if (command === "uninstall") await fixture.expectSuccess(["install", "claude", "--yes"]);
    const before = fixture.read(SETTINGS);
    const exitCodes = new Set();
    for await (const { exitCode, stderr, description } of runOnSmallDisks(fixture, [command, "claude", "--yes"])) {
      exitCodes.add(exitCode);
      const isInstalled = (command === "install") === (exitCode === 0);
      expect([fixture.listCommands(SETTINGS), fixture.listCommands(HOOKS_FILE)], description).toEqual(
        isInstalled ? [[], GUARDS] : [GUARDS, []],
      );
      expect(fixture.listTemporaryFiles(), description).toEqual([]);
      if (exitCode === 0) expect(await fixture.countRefusals("echo two"), description).toBe(1);
      else
        expect([fixture.read(SETTINGS), stderr], description).toEqual([
          before,
          expect.stringMatching(/^hookcell: .*space/),
        ]);
    }
    expect(exitCodes).toEqual(new Set([0, 1]));
  },
);

test("on a full disk a prompt guard still runs and blocks", async () => {
  const fixture = createStressFixture({
    [HOOKS_FILE]: createHooksConfig("UserPromptSubmit", "sh ~/hooks/guard.sh"),
    "~/hooks/guard.sh": createGuardScript("forbidden"),
  });
  await fixture.trust();
  const input = samplePayload("UserPromptSubmit", fixture.project, "claude", { prompt: "forbidden" });
  for await (const { stdout, description } of runOnSmallDisks(fixture, ["hook", "--host", "claude"], { input }))
    expect(JSON.parse(stdout), description + stdout).toMatchObject({ decision: "block", reason: "No forbidden" });
});
