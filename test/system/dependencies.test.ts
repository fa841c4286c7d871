import { execa } from "execa";
import { expect, test } from "vitest";
import { createTestEnvironment, ROOT } from "../support/environment.ts";

/**
 * Runs each case in a directory of its own, in a private mount namespace. It reads until the result is cached, runs the
 * shell command `change`, and reads once more.
 */
const RUNNER = `
  import { execSync } from "node:child_process";
  import { readFileSync, statSync } from "node:fs";
  import { setTimeout as sleep } from "node:timers/promises";
  import { enablePathWatches, TrackedCache, trackResult } from "${ROOT}/system/dependencies.ts";
  import { FileStamps } from "${ROOT}/system/file-stamps.ts";
  import { resolveRealPath } from "${ROOT}/system/paths.ts";
  import { getFileType, tryStat } from "${ROOT}/system/stat.ts";
  import { listDirectoryNames, pathExists } from "${ROOT}/system/tracked-fs.ts";
  const { cases, isWatched } = JSON.parse(readFileSync(0));
  if (isWatched) enablePathWatches();
  const innerCache = new TrackedCache(100);
  const readContent = (path) => (tryStat(path, statSync)?.isFile() ? readFileSync(path, "utf8") : null);
  const READS = {
    content: readContent,
    exists: pathExists,
    type: (path) => getFileType(path) ?? null,
    mode: (path) => (tryStat(path).mode & 0o777).toString(8),
    names: (path) => listDirectoryNames(path).join(),
    caught: (path) => { try { return listDirectoryNames(path).join(); } catch { return null; } },
    realPath: (path) => resolveRealPath(path).split("/").slice(-2).join("/"),
    stamps: (path) => new FileStamps().has(path) && readFileSync(path, "utf8"),
    nested: (path) => innerCache.get(path, () => readContent(path)),
    result: (path) => trackResult(() => readFileSync(path, "utf8")),
  };
  const runIn = (directory, command) => execSync(\`mkdir -p \${directory} && cd \${directory} && \${command}\`);
  cases.forEach(({ setup }, index) => runIn(index, setup));
  const results = [];
  for (const [index, { read, path, change }] of cases.entries()) {
    const cache = new TrackedCache(1);
    let computeCount = 0;
    const readResult = () => cache.get("", () => (computeCount++, READS[read](\`\${process.cwd()}/\${index}/\${path}\`)));
    // A result is not cached while its file's ctime is recent.
    for (let count = -1; count !== computeCount; readResult()) (count = computeCount), await sleep(1);
    const [before, countBefore] = [readResult(), computeCount];
    runIn(index, change);
    results.push({ before, after: readResult(), isRecomputed: computeCount > countBefore });
  }
  console.log(JSON.stringify(results));`;

const FILE = "mkdir -p a/b && printf old > a/b/file";
const OTHER = `${FILE} && mkdir -p c/b && printf new > c/b/file`;
const FLOOD =
  "for i in $(seq $(($(cat /proc/sys/fs/inotify/max_queued_events) / 2 + 1))); do : > a/$i; done; rm a/[0-9]*";

const CASES = [
  ["a write of the same size", "content", "a/b/file", FILE, "printf new > a/b/file", "old", "new"],
  ["a rename over the file", "content", "a/b/file", OTHER, "mv c/b/file a/b", "old", "new"],
  ["a write through a hard link", "content", "a/b/file", `${FILE} && ln a/b/file x`, "printf new > x", "old", "new"],
  ["a deletion", "content", "a/b/file", FILE, "rm a/b/file", "old", null],
  ["a replaced ancestor", "content", "a/b/file", OTHER, "mv a old && mv c a", "old", "new"],
  ["a new ancestor", "content", "a/b/file", "true", FILE, null, "old"],
  ["a mount on an ancestor", "content", "a/b/file", OTHER, "mount --bind c a", "old", "new"],
  ["an unmount", "content", "a/b/file", `${OTHER} && mount --bind c a`, "umount a", "new", "old"],
  [
    "a write to a mounted file",
    "content",
    "x",
    `${FILE} && : > x && mount --bind a/b/file x`,
    "printf new > a/b/file",
    "old",
    "new",
  ],
  ["a changed link", "content", "x/b/file", `${OTHER} && ln -s a x`, "ln -sfn c x", "old", "new"],
  [
    "a changed second link",
    "content",
    "c/x/file",
    `${OTHER} && ln -s ../y/b c/x && ln -s "$PWD/a" y`,
    "ln -sfn c y",
    "old",
    "new",
  ],
  ["the target of a dangling link", "exists", "x", "ln -s a/b/file x", FILE, false, true],
  ["the end of a link loop", "exists", "x", "ln -s y x && ln -s x y", "rm y && : > y", false, true],
  ["a directory that becomes a link", "realPath", "a/b", OTHER, "rm -r a && ln -s c a", "a/b", "c/b"],
  ["a file that becomes a directory", "type", "x", ": > x", "rm x && mkdir x", "file", "directory"],
  ["a directory's mode", "mode", "a", "mkdir -m 755 a", "chmod 700 a", "755", "700"],
  ["a new entry", "names", "a", FILE, ": > a/c", "b", "b,c"],
  ["a read that threw", "caught", "a", "true", FILE, null, "b"],
  ["a file in FileStamps", "stamps", "a/b/file", FILE, "printf new > a/b/file", "old", "new"],
  ["a nested cache", "nested", "a/b/file", FILE, "printf new > a/b/file", "old", "new"],
  ["a tracked result", "result", "a/b/file", FILE, "printf new > a/b/file", "old", "new"],
  [
    "a change after a queue overflow",
    "content",
    "a/b/file",
    `mount -t tmpfs tmpfs . && cd "$PWD" && ${FILE}`,
    `${FLOOD}; printf new > a/b/file`,
    "old",
    "new",
  ],
  ["another file", "content", "a/b/file", FILE, ": > a/b/other", "old", "old"],
  ["the content of a file whose type was read", "type", "a/b/file", FILE, "echo more >> a/b/file", "file", "file"],
  ["a temporary entry", "names", "a", FILE, ": > a/c && rm a/c", "b", "b"],
];

test.for([true, false])("a cached result changes exactly when its input does (inotify: %s)", async (isWatched) => {
  const cases = CASES.map(([, read, path, setup, change]) => ({ read, path, setup, change }));
  const { stdout } = await execa("unshare", ["-Urm", process.execPath, "--input-type=module", "-e", RUNNER], {
    cwd: createTestEnvironment().project,
    input: JSON.stringify({ cases, isWatched }),
  });
  expect(JSON.parse(stdout).map((result, index) => ({ name: CASES[index][0], ...result }))).toEqual(
    CASES.map(([name, , , , , before, after]) => ({ name, before, after, isRecomputed: before !== after })),
  );
});
