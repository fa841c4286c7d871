import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { planRun } from "../../../hooks/planning/plan.ts";
import { prepareRun } from "../../../hooks/planning/prepare-run.ts";
import { createHooksApi } from "../../../hooks/runtime/index.ts";
import { resolveAllHooks } from "../../../hooks/session/listing.ts";
import { HookSession } from "../../../hooks/session/session.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { createApprovedHookFixture, createProjectFixture } from "../../support/hooks.ts";

const GRANTS = [
  ...["project-write", "git-write", "rewrite", "approve", "background", "env:TOKEN", "network:example.test"],
  ...["read:~/notes", "write:~/new/directory/", "write:~/new/file.log", "write:output/report.json"],
];

/** Returns the mode, change time and bytes of every entry in `directory`. */
function snapshotTree(directory) {
  return readdirSync(directory, { recursive: true, withFileTypes: true }).map((entry) => {
    const path = join(entry.parentPath, entry.name);
    const { mode, ctimeNs, size } = lstatSync(path, { bigint: true });
    return { path, mode, ctimeNs, content: entry.isFile() && size > 0 ? readFileSync(path, "base64") : "" };
  });
}

test.for([
  [[], ["directory", "file", "hook-state", "migration", "storage", "writable-storage"]],
  [["network"], ["directory", "file", "hook-state", "migration", "storage", "writable-storage"]],
  [["unsandboxed"], ["file", "storage"]],
])("planning with every kind of grant and %j leaves the file system unchanged", async ([extraGrants, stepKinds]) => {
  const fixture = createProjectFixture({
    "~/plugin/.claude-plugin/plugin.json": { name: "sample" },
    "~/plugin/hooks/hooks.json": createHooksConfig("SessionStart", 'sh "$CLAUDE_PLUGIN_ROOT/start.sh"'),
    "~/plugin/start.sh": "true",
    "~/notes/note.txt": "note",
    "~/.gitconfig": "[user]\nname = Test",
  });
  const env = { ...fixture.env, TOKEN: "fake-token", CLAUDE_ENV_FILE: fixture.path("~/session/env.sh") };
  const options = { plugins: [fixture.path("~/plugin")], env };
  await fixture.trust([...GRANTS, ...extraGrants], options);
  const session = new HookSession({ cwd: fixture.project, warm: false, ...options });
  onTestFinished(async () => void (await createHooksApi(session).close()));
  const [hook] = resolveAllHooks(session);
  const config = session.getSnapshot();
  const run = { payload: {}, cwd: fixture.project };
  const snapshotFiles = () => [fixture.home, fixture.project].flatMap(snapshotTree);

  const before = snapshotFiles();
  const unprepared = planRun(config, hook, run);
  expect(snapshotFiles()).toEqual(before);
  expect([...new Set(unprepared.preparation.map(({ kind }) => kind))].sort()).toEqual(stepKinds);

  const { spec } = prepareRun(config, unprepared);
  expect(spec.access.map(({ path, source }) => source ?? path).filter((path) => !existsSync(path))).toEqual([]);
  expect(planRun(config, hook, run).plan.spec).toEqual(spec);
});

test("a write grant does not let a hook create hookcell's config", async () => {
  const path = ".hookcell/hooks.json";
  const fixture = await createApprovedHookFixture(`mkdir .hookcell; echo planted > ${path} || exit 2`, {
    grants: [`write:${path}`],
  });
  expect((await fixture.fire()).reason).toContain("Read-only file system");
  expect(existsSync(fixture.path(path))).toBe(false);
});
