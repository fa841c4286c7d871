import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, renameSync, rmSync, utimesSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PathIndex } from "../../system/path-index.ts";
import { createTestEnvironment, ROOT } from "../support/environment.ts";

function createIndex(shouldWatch) {
  const fixture = createTestEnvironment();
  fixture.write(Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`${index}/file`, ""])));
  const index = new PathIndex(fixture.project, { isMatch: (_, name) => name === "match", shouldDescend: () => true });
  index.shouldWatch = shouldWatch;
  onTestFinished(() => index.close());
  function listMatches() {
    Array.from(index.refresh());
    return index.entries.map(({ path }) => relative(fixture.project, path)).sort();
  }
  expect([listMatches(), listMatches(), index.isFullyWatched]).toEqual([[], [], shouldWatch]);
  return { fixture, listMatches };
}

test.for([true, false])("a refresh sees each earlier change (watching: %s)", (shouldWatch) => {
  const { fixture, listMatches } = createIndex(shouldWatch);
  fixture.write({ "1/match": "", "2/new/deep/match": "" });
  execFileSync("mkfifo", [fixture.path("3/pipe")]);
  expect(listMatches()).toEqual(["1/match", "2/new/deep/match", "3/pipe"]);

  renameSync(fixture.path("2"), fixture.path("4/moved"));
  for (const name of ["1", "3/pipe"]) rmSync(fixture.path(name), { recursive: true });
  fixture.write({ "1/again/match": "" });
  expect(listMatches()).toEqual(["1/again/match", "4/moved/new/deep/match"]);

  fixture.write({ "4/moved/new/match": "" });
  expect(listMatches()).toContain("4/moved/new/match");

  renameSync(fixture.home, `${fixture.home}.old`);
  fixture.write({ "5/match": "" });
  expect(listMatches()).toEqual(["5/match"]);
});

test("a change is found after inotify's queue has overflowed", () => {
  const { fixture, listMatches } = createIndex(true);
  const queueSize = Number(readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8"));
  // The kernel merges only consecutive identical events.
  const paths = [fixture.path("0/file"), fixture.path("1/file")];
  for (let count = 0; count <= queueSize; count++) utimesSync(paths[count % 2], 1, 1);
  fixture.write({ "7/match": "" });
  expect(listMatches()).toEqual(["7/match"]);
});

test.for([
  ["past the limit on watches", "echo 0 > /proc/sys/user/max_inotify_watches"],
  ["past the limit on instances", "echo 0 > /proc/sys/user/max_inotify_instances"],
  ["on a file system that is not known to be local", "mount -t ramfs ramfs 7"],
])("a change is found %s", ([, setupCommand]) => {
  const { fixture } = createIndex(false);
  const script = `
    import { writeFileSync } from "node:fs";
    import { PathIndex } from ${JSON.stringify(join(ROOT, "system/path-index.ts"))};
    const index = new PathIndex(process.cwd(), { isMatch: (_, name) => name === "match", shouldDescend: () => true });
    index.shouldWatch = true;
    Array.from(index.refresh());
    writeFileSync("7/match", "");
    Array.from(index.refresh());
    console.log(index.entries.length, index.isFullyWatched);`;
  // `setupCommand` affects only the new namespaces.
  const args = [
    "--map-root-user",
    "--mount",
    "sh",
    "-c",
    `${setupCommand} && exec "$@"`,
    "sh",
    process.execPath,
    "--input-type=module",
    "-e",
    script,
  ];
  expect(
    execFileSync("unshare", args, { cwd: fixture.project, env: { PATH: process.env.PATH }, encoding: "utf8" }),
  ).toBe("1 false\n");
});

test("the first refresh of a large tree defers watches, and a change without a watch is seen", () => {
  const fixture = createTestEnvironment();
  const names = Array.from({ length: 1100 }, (_, index) => String(index));
  for (const name of names) mkdirSync(fixture.path(name));
  const index = new PathIndex(fixture.project, { isMatch: (_, name) => name === "match", shouldDescend: () => true });
  index.shouldWatch = true;
  onTestFinished(() => index.close());
  function refreshIndex() {
    for (const steps = index.refresh(); ;) {
      const { done, value } = steps.next();
      if (done) return { hasDeferredWatches: value, isFullyWatched: index.isFullyWatched };
    }
  }
  expect(refreshIndex()).toEqual({ hasDeferredWatches: true, isFullyWatched: false });
  for (const name of names) mkdirSync(fixture.path(`${name}/match`));
  expect(refreshIndex()).toEqual({ hasDeferredWatches: false, isFullyWatched: true });
  expect(index.entries).toHaveLength(names.length);
});
