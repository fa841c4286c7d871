import { rmSync, symlinkSync } from "node:fs";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { resolveAllHooks } from "../../../hooks/session/listing.ts";
import { HookSession } from "../../../hooks/session/session.ts";
import { computeDigest } from "../../../hooks/trust/digest.ts";
import { scanTree } from "../../../hooks/trust/tree.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { createApprovedHookFixture, createProjectFixture } from "../../support/hooks.ts";

const createGuard = (reason) => `#!/bin/sh\necho ${reason} >&2; exit 2\n`;

test.each([
  "sh < hooks/guard.sh",
  "D=$(cd hooks && pwd); sh hooks/guard.sh",
  "cd absent 2>/dev/null; sh hooks/guard.sh",
  'for f in hooks/*.sh; do sh "$f" || exit 2; done',
])("an edit does not run in %s", async (command) => {
  const fixture = await createApprovedHookFixture(
    { command, shell: "bash" },
    { files: { "hooks/guard.sh": createGuard("approved") } },
  );
  fixture.write({ "hooks/guard.sh": createGuard("edited") });
  expect(await fixture.fire()).toMatchObject({ outcome: "block", reason: "approved" });
  expect((await fixture.list()).hooks).toMatchObject([{ trust: "modified" }]);
});

test("a script on stdin runs from its copy after its directory is deleted", async () => {
  const fixture = await createApprovedHookFixture("sh < hooks/guard.sh", {
    files: { "hooks/guard.sh": createGuard("approved") },
  });
  rmSync(fixture.path("hooks"), { recursive: true });
  expect(await fixture.fire()).toMatchObject({ outcome: "block", reason: "approved" });
});

test("the copy has both links to one directory, and preserves a cycle", async () => {
  const fixture = createProjectFixture({
    ".claude/settings.json": createHooksConfig("PreToolUse", "sh hooks/guard.sh"),
    "hooks/guard.sh": ". hooks/second/self/rules.sh",
    "lib/rules.sh": createGuard("approved"),
  });
  for (const name of ["first", "second"]) symlinkSync("../lib", fixture.path(`hooks/${name}`));
  symlinkSync(".", fixture.path("lib/self"));
  await fixture.trust();
  fixture.write({ "lib/rules.sh": createGuard("edited") });
  expect(await fixture.fire()).toMatchObject({ outcome: "block", reason: "approved" });
});

test("a second link changes the stamp under which a tree's hash is cached", () => {
  const fixture = createProjectFixture({ "hooks/guard.sh": "", "lib/rules.sh": "" });
  const rules = { maxFiles: 100, maxBytes: 100, isExcluded: () => false, shouldFollowLink: () => true };
  symlinkSync("../lib", fixture.path("hooks/first"));
  const { stamp } = scanTree(fixture.path("hooks"), rules);
  symlinkSync("../lib", fixture.path("hooks/second"));
  expect(scanTree(fixture.path("hooks"), rules).stamp).not.toBe(stamp);
});

/** Stores an approval whose `Code` record is that of release 0.1.0, which `selectCode` derives from the current one. */
async function approveAsRelease(command, selectCode) {
  const fixture = await createApprovedHookFixture(command, {
    files: { "hooks/guard.sh": createGuard("approved"), "hooks/first.sh": "true" },
  });
  const session = new HookSession({ cwd: fixture.project, warm: false, env: fixture.env });
  onTestFinished(() => session.store.close());
  const [{ declaration, approval }] = resolveAllHooks(session);
  const code = { loose: [], unpinned: [], names: [], ...selectCode(approval.code) };
  session.store.revoke(declaration.id);
  session.store.approve(declaration.id, { ...approval, code, digest: computeDigest(declaration, code) });
  return fixture;
}

const MISPLACED_PATH = "{project}/hooks/hooks/guard.sh";

test.each([
  ["sh < hooks/guard.sh", []],
  [
    "D=$(cd hooks && pwd); sh hooks/guard.sh",
    [{ written: MISPLACED_PATH, path: MISPLACED_PATH, missing: true, at: [25, 39] }],
  ],
])("an approval of 0.1.0 that pinned nothing is modified, and still refuses: %s", async (command, scripts) => {
  const fixture = await approveAsRelease(command, () => ({ pins: [], scripts, startsAtBase: scripts.length > 0 }));
  expect((await fixture.list()).hooks).toMatchObject([{ trust: "modified" }]);
  expect(await fixture.fire()).toMatchObject({ outcome: "block", reason: "approved" });
});

test("an approval of 0.1.0 stays trusted if its pin already covers a newly found script", async () => {
  const path = "{project}/hooks/first.sh";
  const fixture = await approveAsRelease("sh hooks/first.sh; sh < hooks/guard.sh", ({ pins }) => ({
    pins,
    scripts: [{ written: path, path, missing: false, at: [3, 17] }],
    startsAtBase: true,
  }));
  expect((await fixture.list()).hooks).toMatchObject([{ trust: "trusted" }]);
});

test("an approval of 0.1.0 runs its own script when the session is in a subdirectory", async () => {
  const fixture = await approveAsRelease("D=$(pwd); sh $D/hooks/guard.sh", (code) => ({
    ...code,
    startsAtBase: false,
  }));
  fixture.write({ "sub/hooks/guard.sh": createGuard("unapproved") });
  expect(await fixture.fire({ cwd: fixture.path("sub") })).toMatchObject({ outcome: "block", reason: "approved" });
});

const PREFIXES = [
  "",
  "cd a; ",
  "cd absent; ",
  "(cd a); ",
  "X=$(cd a && pwd); ",
  "cd a | true; ",
  "false && cd a; ",
  "true || S=b/guard.sh; ",
  "S=b/guard.sh true; ",
  "if false; then S=b/guard.sh; fi; ",
  "for S in b/guard.sh; do :; done; ",
  "read S <<< b/guard.sh; ",
  "g() { cd a; }; ",
  "g() { S=b/guard.sh; }; g; ",
  "g() { local S=b/guard.sh; }; g; ",
  "pushd a; popd; ",
  "eval 'cd a'; ",
  "sh -c 'cd a'; ",
  "cd a && cd ..; ",
];
const INVOCATIONS = [
  "sh $S",
  "./$S",
  "sh < $S",
  "cat $S | sh",
  'sh -c "$(cat $S)"',
  "source <(cat $S)",
  "env -C a sh $S",
  'sh "$PWD/$S"',
  "BASH_ENV=./$S bash -c true",
  "sh <<EOF\nsh $S\nEOF",
  "echo $S | xargs sh",
];
const WRAPPERS = [
  (text) => text,
  (text) => `(${text}\n)`,
  (text) => `Y=$(${text}\n)`,
  (text) => `f() { ${text}\n}; f`,
  (text) => `trap '${text}' EXIT`,
  (text) => `eval '${text}'`,
  (text) => `for i in 1 2; do ${text}\ncd a; done`,
];

test("an edit runs only in a hook that is labelled unpinned", { timeout: 600_000 }, async () => {
  const parts = fc.tuple(
    fc.array(fc.constantFrom(...PREFIXES), { maxLength: 2 }),
    fc.constantFrom(...INVOCATIONS),
    fc.constantFrom(...WRAPPERS),
  );
  const samples = await fc.sample(parts, { seed: 1, numRuns: Number(process.env.COMMAND_COUNT ?? 30) });
  const commands = Array.from(
    samples,
    ([prefixes, invocation, wrap]) => `S=h/guard.sh; ${prefixes.join("")}${wrap(invocation)}`,
  );
  const paths = ["", "a/", "a/a/", "a/a/a/"].flatMap((parent) => [`${parent}h/guard.sh`, `${parent}b/guard.sh`]);
  const createFiles = (text) => Object.fromEntries(paths.map((path) => [path, `#!/bin/sh\necho ${text} >&2\n`]));
  let pinnedRunCount = 0;
  for (const command of new Set(commands)) {
    const wrapped = `{ (${command}\n) >/dev/null; } 2>&1 | grep -E '^(approved|edited)$' >&2; exit 2`;
    const fixture = await createApprovedHookFixture(
      { command: wrapped, shell: "bash" },
      { files: createFiles("approved") },
    );
    const [{ unpinned }] = (await fixture.list()).hooks;
    if (unpinned.length > 0) continue;
    fixture.write(createFiles("edited"));
    const { reason } = await fixture.fire();
    expect(reason, command).not.toContain("edited");
    if (reason.includes("approved")) pinnedRunCount++;
  }
  expect(pinnedRunCount).toBeGreaterThan(commands.length / 4);
});

test("a link that the copy does not follow is labelled", async () => {
  const fixture = await createApprovedHookFixture("sh hooks/guard.sh", {
    files: { "hooks/guard.sh": ". hooks/rules.sh", "~/rules.sh": "" },
  });
  symlinkSync(fixture.path("~/rules.sh"), fixture.path("hooks/rules.sh"));
  expect((await fixture.list()).hooks[0].unpinned).toEqual([expect.stringContaining("rules.sh (a link to ")]);
});

test("a missing fallback script does not run once it appears in the private HOME", async () => {
  const fixture = await createApprovedHookFixture("sh hooks/first.sh || sh ~/fallback.sh", {
    files: { "hooks/first.sh": "[ -e ~/fallback.sh ] && exit 1; echo 'exit 0' > ~/fallback.sh" },
  });
  await fixture.fire();
  const verdict = await fixture.fire();
  expect(verdict.outcome).toBe("ask");
  expect(verdict.reason).toContain("fallback.sh did not exist");
});
