import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { scanChangedTree } from "../../../hooks/trust/large-trees.ts";
import { scanTree } from "../../../hooks/trust/tree.ts";
import { mockClock } from "../../support/clock.ts";
import { createApprovedHookFixture, createProjectFixture } from "../../support/hooks.ts";

const RULES = {
  maxFiles: 5000,
  maxBytes: 1e6,
  isExcluded: (path) => path.endsWith("/data"),
  shouldFollowLink: () => true,
};

const createFiles = (count, getName) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`hooks/${getName(index)}`, "old"]));

function createTree(files = createFiles(250, (index) => `lib/${index % 5}/${index}.js`)) {
  const fixture = createProjectFixture(files);
  const directory = fixture.path("hooks");
  const scanDirectory = () => scanChangedTree(directory, directory, RULES, 0).tree;
  const waitUntilReused = () =>
    expect.poll(() => new Set([scanDirectory(), scanDirectory()]).size, { interval: 20 }).toBe(1);
  return { ...fixture, directory, scanDirectory, waitUntilReused };
}

test("a large tree is scanned again after each kind of change", async () => {
  const { directory, path, write, scanDirectory, waitUntilReused } = createTree();
  const changes = {
    "an edit in place": () => fs.writeFileSync(path("hooks/lib/0/0.js"), "new"),
    "a new mode": () => fs.chmodSync(path("hooks/lib/1/1.js"), 0o700),
    "a deletion": () => fs.rmSync(path("hooks/lib/2/2.js")),
    "a new directory": () => write({ "hooks/added/deep/a.js": "old" }),
    "an edit in that directory": () => fs.writeFileSync(path("hooks/added/deep/a.js"), "new"),
    "a renamed directory": () => fs.renameSync(path("hooks/lib/3"), path("hooks/lib/renamed")),
    "a new link": () => fs.symlinkSync("lib/0/0.js", path("hooks/link.js")),
    "a replaced root": () => {
      fs.renameSync(directory, path("previous"));
      fs.cpSync(path("previous"), directory, { recursive: true, verbatimSymlinks: true });
    },
  };
  for (const [name, applyChange] of Object.entries(changes)) {
    await waitUntilReused();
    const { stamp } = scanDirectory();
    applyChange();
    expect(scanDirectory().stamp, name).not.toBe(stamp);
    expect(scanDirectory().stamp, name).toBe(scanTree(directory, RULES).stamp);
  }
});

test("a scan is reused while only excluded paths change", async () => {
  const { write, scanDirectory, waitUntilReused } = createTree();
  await waitUntilReused();
  const tree = scanDirectory();
  write({ "hooks/data/log": "line", "hooks/.git/index": "", "outside.txt": "" });
  expect(scanDirectory()).toBe(tree);
});

test("every directory is watched, past the number that a first refresh adds", async () => {
  const { path, scanDirectory, waitUntilReused } = createTree(createFiles(1100, (index) => `${index}/a.js`));
  await waitUntilReused();
  const { stamp } = scanDirectory();
  fs.writeFileSync(path("hooks/999/a.js"), "new");
  expect(scanDirectory().stamp).not.toBe(stamp);
});

test.for([
  ["to an empty directory", "../external", ({ write }) => write({ "external/a.js": "" })],
  [
    "that leads back into the tree",
    "../current",
    ({ path }) => {
      fs.rmSync(path("current"));
      fs.symlinkSync("hooks/lib/1", path("current"));
    },
  ],
])("a change is detected through an external symbolic link %s", async ([, target, applyChange]) => {
  const fixture = createTree();
  const { path, scanDirectory } = fixture;
  fs.mkdirSync(path("external"));
  fs.symlinkSync("hooks/lib/0", path("current"));
  fs.symlinkSync(target, path("hooks/link"));
  // A scan of a file that has just changed is never reused.
  await sleep(50);
  const [, , { stamp }] = [scanDirectory(), scanDirectory(), scanDirectory()];
  applyChange(fixture);
  expect(scanDirectory().stamp).not.toBe(stamp);
});

test("an edit through a hard link is detected after ten minutes", async () => {
  const advanceClock = mockClock(Date);
  const { path, scanDirectory, waitUntilReused } = createTree();
  fs.linkSync(path("hooks/lib/0/0.js"), path("link.js"));
  await waitUntilReused();
  const { stamp } = scanDirectory();
  fs.writeFileSync(path("link.js"), "new");
  advanceClock(10 * 60_000);
  expect(scanDirectory().stamp).not.toBe(stamp);
});

test("a running session reports an edit, and runs each newly approved version at its next event", async () => {
  const advanceClock = mockClock(Date);
  const formatGuard = (reason) => `echo ${reason} >&2; exit 2`;
  const fixture = await createApprovedHookFixture("sh hooks/guard.sh", {
    files: { ...createFiles(250, (index) => `lib/${index}.js`), "hooks/guard.sh": formatGuard("first") },
  });
  fs.linkSync(fixture.path("hooks/guard.sh"), fixture.path("link.sh"));
  const hooks = fixture.open({ warm: true });
  async function fireAfter(pauseMs) {
    advanceClock(pauseMs);
    const { reason, runs } = await hooks.fire(fixture.payload());
    return `${reason} ${runs[0].trust}`;
  }
  for (const pauseMs of [1000, 11_000, 11_000]) expect(await fireAfter(pauseMs)).toBe("first trusted");

  fs.writeFileSync(fixture.path("hooks/guard.sh"), formatGuard("second"));
  expect(await fireAfter(0)).toBe("first modified");
  await fixture.trust();
  expect(await fireAfter(0)).toBe("second trusted");

  // No watch reports this edit.
  fs.writeFileSync(fixture.path("link.sh"), formatGuard("third"));
  await fixture.trust();
  expect(await fireAfter(0)).toBe("third trusted");
});
