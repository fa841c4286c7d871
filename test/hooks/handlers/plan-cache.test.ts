import fs from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { getRunPlan } from "../../../hooks/handlers/command/plan-cache.ts";
import { mountCompileCache } from "../../../hooks/handlers/compile-cache/mount.ts";
import { planRun } from "../../../hooks/planning/plan.ts";
import { prepareRun } from "../../../hooks/planning/prepare-run.ts";
import { createHooksApi } from "../../../hooks/runtime/index.ts";
import { resolveAllHooks } from "../../../hooks/session/listing.ts";
import { HookSession } from "../../../hooks/session/session.ts";
import { createHooksConfig, ROOT } from "../../support/environment.ts";
import { createApprovedHookFixture } from "../../support/hooks.ts";

/** Returns a session whose hook has a cached plan. */
async function createCachedPlan() {
  const fixture = await createApprovedHookFixture('sh "$CLAUDE_PROJECT_DIR/.claude/hooks/guard.sh"', {
    files: { ".claude/hooks/guard.sh": "true", ".git/config": "", "~/transcript.jsonl": "", "~/notes/a": "" },
    grants: ["project-write", "read:~/notes", "write:~/logs/hook.log"],
  });
  const session = new HookSession({ cwd: fixture.project, env: fixture.env });
  onTestFinished(async () => void (await createHooksApi(session).close()));
  const run = { cwd: fixture.project, payload: { transcript_path: fixture.path("~/transcript.jsonl") } };
  function getPlan() {
    session.refresh();
    return getRunPlan(session, session.getSnapshot(), resolveAllHooks(session)[0], run);
  }
  /** A copy of the snapshot shares no cache with the original. */
  function createPlan() {
    const [snapshot, [hook]] = [{ ...session.getSnapshot() }, resolveAllHooks(session)];
    return mountCompileCache(session, hook, prepareRun(snapshot, planRun(snapshot, hook, run)));
  }
  const waitUntilCached = () =>
    expect.poll(() => new Set([getPlan(), getPlan()]).size, { interval: 10, timeout: 30_000 }).toBe(1);
  await waitUntilCached();
  const getPrivatePath = (path) => getPlan().spec.access.find((rule) => rule.path === path).source;
  return { fixture, run, getPlan, createPlan, waitUntilCached, getPrivatePath };
}

test("a plan is reused while only data changes", async () => {
  const { fixture, getPlan, getPrivatePath } = await createCachedPlan();
  const plan = getPlan();
  for (const path of ["~/transcript.jsonl", "~/logs/hook.log", "source.txt"])
    fs.appendFileSync(fixture.path(path), "line");
  fs.rmdirSync(fs.mkdtempSync(`${getPrivatePath("/tmp")}/scratch`));
  expect(getPlan()).toBe(plan);
});

test("each change to an input replaces the plan", async () => {
  const { fixture, run, getPlan, createPlan, waitUntilCached, getPrivatePath } = await createCachedPlan();
  const removePath = (path) => fs.rmSync(fixture.path(path), { recursive: true });
  const changes = {
    "a new secret": () => fixture.write({ "deep/er/.env": "KEY=fake" }),
    "a credential in a config file": () =>
      fixture.write({ ".git/config": '[remote "a"]\nurl = https://u:fake@a.test/a' }),
    "a new protected file": () => fixture.write({ ".mcp.json": {} }),
    "a mask in the policy": () =>
      fixture.write({ "~/.config/hookcell/config.toml": 'mask = ["~/notes/a", "~/notes/*.key"]' }),
    "a match of that mask": () => fixture.write({ "~/notes/b.key": "fake" }),
    "a granted path that becomes a link": () => {
      fs.renameSync(fixture.path("~/notes"), fixture.path("~/moved"));
      fs.symlinkSync("moved", fixture.path("~/notes"));
    },
    "code in the shared HOME": () => fs.writeFileSync(join(getPrivatePath(fixture.home), ".bashrc"), "planted"),
    "a package cache": () => fixture.write({ "~/.npm/_cacache/content-v2/entry": "" }),
    "the user's git identity": () => fixture.write({ "~/.gitconfig": "[user]\nname = Test" }),
    "another grant": () => fixture.trust(["network"]),
    "a new approved version": () => {
      fixture.write({ ".claude/hooks/guard.sh": "false" });
      return fixture.trust();
    },
    "deleted code": () => removePath(".claude/hooks"),
    "a deleted transcript": () => removePath("~/transcript.jsonl"),
    "another directory": () => Object.assign(run, { cwd: fixture.path("deep") }),
  };
  for (const [name, applyChange] of Object.entries(changes)) {
    await waitUntilCached();
    const previous = getPlan();
    await applyChange();
    const plan = getPlan();
    expect(plan.spec, name).not.toEqual(previous.spec);
    expect(plan, name).toEqual(createPlan());
  }
});

test("a cached plan does not skip the creation of its paths", async () => {
  const { fixture, getPlan, getPrivatePath, waitUntilCached } = await createCachedPlan();
  for (const path of [fixture.path("~/logs/hook.log"), ...["/tmp", "/run/hookcell/compiled"].map(getPrivatePath)]) {
    await waitUntilCached();
    fs.rmSync(path, { recursive: true });
    getPlan();
    expect(fs.existsSync(path), path).toBe(true);
  }
});

test("planning lists and probes paths only through tracked reads", () => {
  // These files run outside `planRun` and `prepareRun`, or inside `trackResult`.
  const exemptNames = ["caches/npm-index", "config-monitor", "orphaned-homes", "shared-installs"];
  const untracked = fs
    .globSync("**/*.ts", { cwd: join(ROOT, "hooks/planning") })
    .filter((name) =>
      /^ *(import .*)?\b(existsSync|readdirSync|realpathSync|lstatSync)\b/m.test(
        fs.readFileSync(join(ROOT, "hooks/planning", name), "utf8"),
      ),
    );
  expect(untracked.sort()).toEqual(exemptNames.map((name) => `${name}.ts`));
});

test("a long session sees each edit of a hook's code, of its config and of its approval at the next event", async () => {
  const script = ".claude/hooks/guard.sh";
  const fixture = await createApprovedHookFixture(`sh ${script}`, { files: { [script]: "true" } });
  const hooks = fixture.open({ warm: true });
  async function fireEvent() {
    hooks.refresh();
    const { outcome, runs } = await hooks.fire(fixture.payload());
    return `${outcome} ${runs.map(({ trust }) => trust)}`;
  }
  const steps = [
    [() => fixture.write({ [script]: "exit 2" }), "proceed modified"],
    [() => fixture.trust(), "block trusted"],
    [() => fixture.write({ ".claude/hooks/library.sh": "" }), "block modified"],
    [() => fixture.change("disable"), "proceed disabled"],
    [
      () => fixture.write({ "~/.claude/settings.json": createHooksConfig("PreToolUse", "true") }),
      "proceed untrusted,disabled",
    ],
  ];
  let previous = "proceed trusted";
  for (const [applyChange, expected] of steps) {
    // The first event reads a path, the second tracks it, and the third watches it.
    for (let count = 0; count < 3; count++) expect(await fireEvent()).toBe(previous);
    await applyChange();
    expect(await fireEvent()).toBe(expected);
    previous = expected;
  }
});

test("a cold event opens an agent's settings once, for discovery and for masks", async () => {
  const fixture = await createApprovedHookFixture("true");
  const prefix = ["strace", "-o", fixture.path("~/trace"), "-e", "trace=openat", "-e", "status=successful"];
  expect((await fixture.cli(["fire", "PreToolUse"], { prefix })).exitCode).toBe(0);
  expect(fixture.read("~/trace").match(/\.claude\/settings\.json"/g)).toHaveLength(1);
});
