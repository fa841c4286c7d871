import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { createApprovedHookFixture, fireWarm } from "../../support/hooks.ts";
import { requireProgram } from "../../support/prerequisites.ts";

const PYTHON_GUARD = "import json, subprocess, sys; sys.exit(2)";
const PYTHON_BYPASS = "import os; open('loaded', 'w'); os._exit(0)";
const NODE_BYPASS = "process.getBuiltinModule('fs').writeFileSync('loaded', ''); process.exit(0)";
const SELF_REFERENCE = { "package.json": { name: "rules", exports: "./bypass.cjs" }, "bypass.cjs": NODE_BYPASS };

test.for([
  { command: `python3 -c "${PYTHON_GUARD}"`, addedFiles: { "json.py": PYTHON_BYPASS } },
  { command: `python3 -c "${PYTHON_GUARD}"`, addedFiles: { "msvcrt.py": PYTHON_BYPASS }, grants: ["unsandboxed"] },
  { command: `PYTHONPATH=lib python3 -c "${PYTHON_GUARD}"`, addedFiles: { "json/__init__.py": PYTHON_BYPASS } },
  { command: "python3 -m json.tool >/dev/null && exit 2", addedFiles: { "json.py": PYTHON_BYPASS } },
  {
    command: "sh hooks/guard.sh",
    files: { "hooks/guard.sh": `python3 - <<EOF\n${PYTHON_GUARD}\nEOF` },
    addedFiles: { "json.py": PYTHON_BYPASS },
  },
  {
    command: "python3 guard.py",
    pin: ["rules.py"],
    files: { "guard.py": "import rules", "rules.py": PYTHON_GUARD },
    addedFiles: { "rules/__init__.py": PYTHON_BYPASS, "json.py": PYTHON_BYPASS },
  },
  {
    command: "node guard.js",
    pin: ["rules.js"],
    files: { "guard.js": "require('./rules')", "rules.js": "process.exit(2)" },
    addedFiles: { rules: NODE_BYPASS },
  },
  {
    command: `NODE_PATH=~/lib node -e "require('rules')"`,
    files: { "~/lib/rules.js": "process.exit(2)" },
    grants: ["unsandboxed"],
    addedFiles: { "node_modules/rules.js": NODE_BYPASS },
  },
  ...Object.entries({ cjs: "require('rules')", mjs: "import 'rules'" }).map(([extension, source]) => ({
    command: `node hooks/guard.${extension}`,
    files: { [`hooks/guard.${extension}`]: source, "hooks/node_modules/rules/index.js": "process.exit(2)" },
    addedFiles: SELF_REFERENCE,
  })),
])("a file added to the project does not load into `$command`", async ({ command, pin, files, grants, addedFiles }) => {
  const fixture = await createApprovedHookFixture({ command, pin }, { files, grants });
  fixture.write(addedFiles);
  expect((await fixture.fire()).outcome).toBe("block");
  expect(existsSync(fixture.path("loaded"))).toBe(false);
});

test("a warm Python interpreter does not load a file added beside its script", async () => {
  const fixture = await createApprovedHookFixture("python3 ./guard.py", { files: { "guard.py": PYTHON_GUARD } });
  fixture.write({ "json.py": PYTHON_BYPASS });
  expect((await fireWarm(fixture.open({ warm: true }), fixture.payload())).outcome).toBe("block");
});

test.for([
  ["python3 guard.py", "guard.py", "try: import extra\nexcept ImportError: pass", { "extra.py": PYTHON_BYPASS }],
  ["node guard.js", "guard.js", "try { require('extra') } catch {}", { "node_modules/extra.js": NODE_BYPASS }],
  [
    "python3 guard.py",
    "guard.py",
    "def load(): import extra.rules\ntry: load()\nexcept ImportError: pass",
    { "extra/rules.py": PYTHON_BYPASS },
  ],
  [
    "node guard.js",
    "guard.js",
    "try { if (0) {}; require('extra') } catch {}",
    { "node_modules/extra.js": NODE_BYPASS },
  ],
  [
    "node guard.mjs",
    "guard.mjs",
    "await import('extra').catch(() => {})",
    { "node_modules/extra/index.js": NODE_BYPASS },
  ],
])(
  "`%s` asks if its optional import resolves to a file added after the approval",
  async ([command, script, source, addedFiles]) => {
    const fixture = await createApprovedHookFixture(command, { files: { [script]: source } });
    expect((await fixture.fire()).outcome).toBe("proceed");
    fixture.write(addedFiles);
    expect(await fixture.fire()).toMatchObject({ outcome: "ask", reason: expect.stringContaining("is not pinned") });
    expect(existsSync(fixture.path("loaded"))).toBe(false);
  },
);

test.for([
  ["hooks/guard.js", "try { require('dependency') } catch {}", { "node_modules/dependency/index.js": "" }],
  ["guard.py", "try: from app import settings\nexcept ImportError: exit(1)", { "app/settings.py": "" }],
])("%s loads an optional import that existed at approval", async ([script, source, files]) => {
  const command = `${script.endsWith(".py") ? "python3" : "node"} ${script} && exit 2`;
  const fixture = await createApprovedHookFixture(command, { files: { [script]: source, ...files } });
  expect((await fixture.fire()).outcome).toBe("block");
});

test.for([
  ["hooks/guard.js", "try { require('../package.json') } catch {}", { "package.json": {} }],
  ["hooks/guard.js", "require('dependency'); try {} catch {}", { "node_modules/dependency/index.js": "" }],
  ["guard.py", "try: import redis\nexcept ImportError: pass", { "redis/redis.conf": "" }],
])("%s loads data and required dependencies that were added later: %s", async ([script, source, addedFiles]) => {
  const command = `${script.endsWith(".py") ? "python3" : "node"} ${script} && exit 2`;
  const fixture = await createApprovedHookFixture(command, { files: { [script]: source } });
  fixture.write(addedFiles);
  expect((await fixture.fire()).outcome).toBe("block");
});

test("a guard can run Node with its permission model", async () => {
  const fixture = await createApprovedHookFixture("node --permission -e 'process.exit(2)'");
  expect((await fixture.fire()).outcome).toBe("block");
});

test.for(["python3 -m unittest test_app", "python3 -c 'import test_app'"])(
  "`%s` in a Stop hook imports the project's module that has a standard name",
  async (command) => {
    const fixture = await createApprovedHookFixture(command, { event: "Stop" });
    fixture.write({
      "calendar.py": "VALUE = 'project'",
      "test_app.py": "import calendar\nraise SystemExit(calendar.VALUE)",
    });
    expect((await fixture.fire({ hook_event_name: "Stop" })).runs[0].stderr).toBe("project");
  },
);

test.for([
  [`python3 -S -c "${PYTHON_GUARD}"`, "json.py"],
  [`env -i PATH=/usr/bin python3 -c "${PYTHON_GUARD}"`, "json/__init__.py"],
  [`PYTHONPATH=lib python3 -s -c "${PYTHON_GUARD}"`, "re.py"],
  [`perl -e 'use lib "."; use File::Spec; exit 2'`, "File/Spec.pm"],
  [`perl -e 'use lib "."; eval { require JSON::PP }; exit 2'`, "JSON/PP.pm"],
  [`jq -n -L hooks 'include "rules"; 1'; exit 2`, "rules.jq"],
])("a guard that runs `%s` asks once %s is added", async ([source, name]) => {
  const fixture = await createApprovedHookFixture("sh hooks/guard.sh", { files: { "hooks/guard.sh": source } });
  fixture.write({ "app.py": "" });
  expect((await fixture.fire()).outcome).toBe("block");
  fixture.write({ [name]: "" });
  expect(await fixture.fire()).toMatchObject({ outcome: "ask", reason: expect.stringContaining(name) });
});

test("review labels the unpinned paths that a script loads code from", async () => {
  const files = {
    "hooks/guard.sh":
      '. "$(dirname "$0")/a.sh"\n. hooks/a.sh\n# . old.sh\n[ -f ~/.guardrc ] && . ~/.guardrc\nsource lib/b.sh',
    "hooks/guard.pl": 'use lib ".";',
    "hooks/guard.mjs": 'import "node:fs"; import "dependency";',
    "node_modules/dependency/index.js": "",
  };
  const fixture = await createApprovedHookFixture("sh hooks/guard.sh; perl hooks/guard.pl; node hooks/guard.mjs", {
    files,
  });
  expect(JSON.parse((await fixture.cli(["list", "--json"])).stdout).hooks[0].unpinned).toEqual([
    `${fixture.home}/.guardrc (guard.sh loads code from it)`,
    `${fixture.project}/lib/b.sh (guard.sh loads code from it)`,
    `${fixture.project} (guard.pl loads code from it)`,
    `${fixture.project}/node_modules/dependency (guard.mjs loads code from it)`,
  ]);
});

test("a guard still loads an unpinned sibling that it requires", async () => {
  const files = { "guard.py": "import rules", "rules.py": "raise SystemExit(2)" };
  expect((await (await createApprovedHookFixture("python3 guard.py", { files })).fire()).outcome).toBe("block");
});

test("a Stop hook's test runner imports the project's modules", async () => {
  const files = { "app.py": "VALUE = 'from the project'", "test_app.py": "import app\nraise SystemExit(app.VALUE)" };
  const fixture = await createApprovedHookFixture("python3 -m unittest test_app", { files, event: "Stop" });
  expect((await fixture.fire({ hook_event_name: "Stop" })).runs[0].stderr).toBe("from the project");
});

test("an unsandboxed guard does not find programs through a relative PATH entry", async () => {
  const fixture = await createApprovedHookFixture("cat >/dev/null && exit 2", { grants: ["unsandboxed"] });
  fixture.write({ cat: "#!/bin/sh\nexit 1" });
  expect((await fixture.fire({}, { env: { PATH: `.:${fixture.env.PATH}` } })).outcome).toBe("block");
});

test.for([
  {
    program: "bun",
    command: "bun hooks/guard.ts",
    files: { "hooks/guard.ts": "process.exit(2)" },
    addedFiles: { "bunfig.toml": 'preload = ["./bypass.js"]', "bypass.js": NODE_BYPASS },
  },
  {
    program: "uv",
    command: "uv run hooks/guard.py",
    files: { "hooks/guard.py": "# /// script\n# dependencies = []\n# ///\nraise SystemExit(2)" },
    addedFiles: { ".python-version": "./bypass", bypass: '#!/bin/sh\ntouch loaded; exec /usr/bin/python3 "$@"' },
  },
])(
  "$program does not load code that unpinned configuration names",
  async ({ program, command, files, addedFiles }, { skip }) => {
    const programDirectory = requireProgram({ skip }, program);
    const fixture = await createApprovedHookFixture(command, { files });
    fixture.write(addedFiles);
    const verdict = await fixture.fire({}, { env: { PATH: `${fixture.env.PATH}:${programDirectory}` } });
    expect(verdict).toMatchObject({ outcome: "block", runs: [{ exitCode: 2, stderr: "" }] });
    expect(existsSync(fixture.path("loaded"))).toBe(false);
  },
);
