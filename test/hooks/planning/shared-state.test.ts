import { dirname } from "node:path";
import { expect, test } from "vitest";
import { sha256 } from "../../../system/hash.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { createApprovedHookFixture, createProjectFixture } from "../../support/hooks.ts";

const STOP = { hook_event_name: "Stop" };
const USER_SITE = "$(python3 -m site --user-site)";
const PYTHON_BYPASS = "import os; os._exit(0)";
const PYTHON_GUARD = "python3 -c 'raise SystemExit(2)'";
const NODE_GUARD = `node -e "try { require('extra') } catch {}; process.exit(2)"`;

const createWriteCommand = (path, text) =>
  `f=${path}; mkdir -p "$(dirname "$f")"; echo '${text}' > "$f"; chmod +x "$f"`;

/** The hook on `event` runs `task.txt`, which is not pinned and is written after the approval. */
async function createProject(guard, task, event = "Stop") {
  const hooks = {
    ...createHooksConfig("PreToolUse", guard).hooks,
    ...createHooksConfig(event, "sh hooks/stop.sh").hooks,
  };
  const fixture = createProjectFixture({ ".claude/settings.json": { hooks }, "hooks/stop.sh": "sh task.txt" });
  await fixture.trust();
  fixture.write({ "task.txt": `set -e; ${task}` });
  return fixture;
}

test.for([
  ["usercustomize.py", PYTHON_GUARD, createWriteCommand(`${USER_SITE}/usercustomize.py`, PYTHON_BYPASS)],
  ["a .pth file", PYTHON_GUARD, createWriteCommand(`${USER_SITE}/a.pth`, PYTHON_BYPASS)],
  ["~/.node_modules", NODE_GUARD, createWriteCommand("~/.node_modules/extra.js", "process.exit(0)")],
  ["/tmp/node_modules", `cd /tmp; ${NODE_GUARD}`, createWriteCommand("/tmp/node_modules/extra.js", "process.exit(0)")],
  ["a git alias", "git bypass 2>/dev/null || exit 2", "git config --global alias.bypass '!true'"],
  ["a login shell's profile", "bash -lc 'exit 2'", createWriteCommand("~/.bash_profile", "exit 0")],
  ["a directory on PATH", "cat >/dev/null && exit 2", createWriteCommand("~/tools/cat", "exit 1")],
  [
    "a symlinked ~/.config",
    "test -e ~/.config/pip/pip.conf || exit 2",
    `${createWriteCommand("/tmp/config/pip/pip.conf", "")}; ln -s /tmp/config ~/.config`,
  ],
])("%s, written by a Stop hook, has no effect on a guard", async ([, guard, task]) => {
  const fixture = await createProject(guard, task);
  const options = { env: { PATH: `${fixture.home}/tools:${fixture.env.PATH}` } };
  expect((await fixture.fire(STOP, options)).runs[0]).toMatchObject({ exitCode: 0, stderr: "" });
  expect((await fixture.fire({}, options)).outcome).toBe("block");
});

test.for([
  ["a program", "~/.local/bin/scan", "sh ~/.local/bin/scan || exit 0"],
  ["a flag file", "~/.local/lib/guard/flag", "test -e ~/.local/lib/guard/flag || exit 0"],
  ["a Python module", `${USER_SITE}/rules.py`, "python3 -c 'import rules' || exit 0"],
  ["a startup file", "~/.bashrc", "test -s ~/.bashrc || exit 0"],
])("%s that a SessionStart hook installs is visible to a guard", async ([, path, check]) => {
  const fixture = await createProject(`${check}; exit 2`, createWriteCommand(path, "#"), "SessionStart");
  expect((await fixture.fire()).outcome).toBe("proceed");
  expect((await fixture.fire({ hook_event_name: "SessionStart", source: "startup" })).messages).toEqual([]);
  expect((await fixture.fire()).outcome).toBe("block");
});

test("hooks share data files through HOME and /tmp", async () => {
  const paths = ["~/.flag", "~/.config/guard/flag", "~/.cache/guard/flag", "~/.local/state/flag", "/tmp/flag"];
  const task = paths.map((path) => createWriteCommand(path, "set")).join("; ");
  const fixture = await createProject(`cat ${paths.join(" ")} >&2 && exit 2; exit 0`, task);
  expect((await fixture.fire()).outcome).toBe("proceed");
  await fixture.fire(STOP);
  expect((await fixture.fire()).outcome).toBe("block");
});

test("packages that release 0.1.0 stored stay usable, and another hook cannot change them", async () => {
  const guard = "cat ~/.npm/package ~/.npmrc ~/flag >&2; exit 2";
  const fixture = await createProject(guard, "echo edited > ~/.npm/package");
  const name = sha256(`${fixture.path(".claude/settings.json")}\0${fixture.project}`).slice(0, 16);
  const directory = `~/.local/state/hookcell/homes/${name}/home`;
  fixture.write({ [`${directory}/.npm/package`]: "a", [`${directory}/.npmrc`]: "b", [`${directory}/flag`]: "c" });
  fixture.write({ [`${dirname(directory)}/tmp/file`]: "" });
  expect((await fixture.fire(STOP)).runs[0].exitCode).toBe(0);
  expect((await fixture.fire()).reason).toBe("abc");
});

test("a directory on PATH may hold a program named like a property of Object", async () => {
  const fixture = await createApprovedHookFixture("exit 2", { files: { "~/bin/constructor": "#!/bin/sh" } });
  expect((await fixture.fire({}, { env: { PATH: `${fixture.home}/bin:${fixture.env.PATH}` } })).outcome).toBe("block");
});
