import { expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { createProjectFixture } from "../../support/hooks.ts";

/** Returns the `paths` that a project hook can write, given 20 other hooks in subdirectories of `parentDirectory`. */
async function findWritablePaths(parentDirectory, paths, files = {}) {
  const scripts = Array.from({ length: 20 }, (_, index) => `${parentDirectory}/${index}/hook.sh`);
  const probeCommand = `for path in ${paths.join(" ")}; do (echo >> $path) 2>/dev/null && echo $path >&2; done; true`;
  const otherCommands = scripts.map((script) => `sh ${script}`);
  const fixture = createProjectFixture({
    ".hookcell/hooks.json": {
      hooks: {
        ...createHooksConfig("PreToolUse", probeCommand).hooks,
        ...createHooksConfig("Stop", otherCommands).hooks,
      },
    },
    ...Object.fromEntries(scripts.map((script) => [script, ""])),
    ...files,
  });
  await fixture.trust();
  return (await fixture.fire()).runs[0].stderr.split("\n");
}

test("the parent of many hook directories is mounted read-only", async () => {
  expect(await findWritablePaths("hooks", ["hooks/3/hook.sh", "hooks/3/new", "hooks/new", "new"])).toEqual(["new"]);
});

test("the parent stays writable if it contains another directory, or is the project's root", async () => {
  const files = { "packages/app/main.js": "" };
  expect(await findWritablePaths("packages", ["packages/3/hook.sh", "packages/app/main.js"], files)).toEqual([
    "packages/app/main.js",
  ]);
  expect(await findWritablePaths(".", ["3/hook.sh", "new"])).toEqual(["new"]);
});
