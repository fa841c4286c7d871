import { readFileSync, renameSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { createApprovedHookFixture, findProcesses, fireWarm } from "../../support/hooks.ts";

/** Calls `applyChange` while a warm sandbox waits for the next event, and returns that event's verdict. */
async function fireAfterChange(fixture, applyChange, payload = fixture.payload()) {
  const hooks = fixture.open({ warm: true });
  await fireWarm(hooks, payload);
  const isPythonProcess = (pid) => readFileSync(`/proc/${pid}/comm`, "utf8").startsWith("python");
  await expect.poll(() => findProcesses(`${fixture.project}/`).some(isPythonProcess), { timeout: 20_000 }).toBe(true);
  applyChange();
  return hooks.fire(payload);
}

/** Deletes and rewrites `name`, as git and many editors do. The new file often gets the old one's inode number. */
function recreateFile(fixture, name, text) {
  rmSync(fixture.path(name));
  fixture.write({ [name]: text });
}

const COMMAND = 'python3 "$CLAUDE_PROJECT_DIR"/hooks/hook.py';

test("a masked file that is deleted and written again stays masked", async () => {
  const files = { ".env": "OLD", "hooks/hook.py": "import os\nos.system('cat .env >&2')" };
  const fixture = await createApprovedHookFixture(COMMAND, { files });
  const { runs } = await fireAfterChange(fixture, () => recreateFile(fixture, ".env", "SECRET"));
  expect(runs[0].stderr).not.toContain("SECRET");
});

test("agent config that is deleted and written again stays read-only", async () => {
  const files = { ".mcp.json": "{}", "hooks/hook.py": "import os\nos.system('echo changed >.mcp.json')" };
  const fixture = await createApprovedHookFixture(COMMAND, { files });
  await fireAfterChange(fixture, () => recreateFile(fixture, ".mcp.json", "{}"));
  expect(fixture.read(".mcp.json")).toBe("{}");
});

test.for([".hookcell/guard.py", "guard.py"])(
  "the approved %s still refuses after an edited file is renamed over it",
  async (script) => {
    const fixture = await createApprovedHookFixture(`python3 "$CLAUDE_PROJECT_DIR"/${script}`, {
      files: { [script]: "exit(2)" },
    });
    const verdict = await fireAfterChange(fixture, () => {
      fixture.write({ edit: "exit(0)" });
      renameSync(fixture.path("edit"), fixture.path(script));
    });
    expect(verdict).toMatchObject({ outcome: "block", runs: [{ trust: "modified" }] });
  },
);

test("the approved guard still refuses after its directory has been replaced", async () => {
  const script = ".hookcell/hooks/guard.py";
  const fixture = await createApprovedHookFixture(`python3 "$CLAUDE_PROJECT_DIR"/${script}`, {
    files: { [script]: "exit(2)" },
  });
  const verdict = await fireAfterChange(fixture, () => {
    rmSync(fixture.path(".hookcell/hooks"), { recursive: true });
    fixture.write({ [script]: "exit(0)" });
  });
  expect(verdict).toMatchObject({ outcome: "block", runs: [{ trust: "modified" }] });
});

test("a hook starts in the new working directory after it is recreated", async () => {
  const files = { "build/old": "", "hooks/hook.py": "import os\nos.system('ls >&2')" };
  const fixture = await createApprovedHookFixture(COMMAND, { files });
  const recreateBuildDirectory = () => {
    rmSync(fixture.path("build"), { recursive: true });
    fixture.write({ "build/new": "" });
  };
  const { runs } = await fireAfterChange(
    fixture,
    recreateBuildDirectory,
    fixture.payload({ cwd: fixture.path("build") }),
  );
  expect(runs[0].stderr).toBe("new");
});
