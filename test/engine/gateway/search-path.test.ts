import { mkdirSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { samplePayload } from "../../../agents/sample.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { withPrivateEtc } from "../../support/etc.ts";
import { createGatewayFixture, matchDenial } from "./installed-gateway.ts";

const HOOKS_FILE = "~/.config/hookcell/hooks.json";
const createProgram = (output) => `#!/bin/sh\necho ${output}\n`;

test("a hook finds the programs on the session's PATH, which was set after the install", async () => {
  const fixture = await createGatewayFixture({
    [HOOKS_FILE]: createHooksConfig(
      "PreToolUse",
      "echo $(uv-tool; npm-tool; nvm-tool; mise-tool; project-tool; id) >&2; exit 2",
    ),
    "~/.local/share/uv/tools/a/bin/uv-tool": "#!/bin/sh\ncat ~/.local/share/uv/tools/a/lib/data\n",
    "~/.local/share/uv/tools/a/lib/data": "uv\n",
    "~/.local/lib/node_modules/a/cli": "#!/bin/sh\ncat ~/.local/lib/node_modules/b/data\n",
    "~/.local/lib/node_modules/b/data": "npm\n",
    "~/.nvm/versions/node/v26/bin/nvm-tool": createProgram("nvm"),
    "~/.local/share/mise/installs/a/1/mise-tool": createProgram("mise"),
    "tools/project-tool": createProgram("project"),
    "tools/cat": createProgram("replaced"),
    ".venv/bin/id": createProgram("venv"),
  });
  for (const [name, target] of [
    ["~/.local/bin/uv-tool", fixture.path("~/.local/share/uv/tools/a/bin/uv-tool")],
    ["~/.local/bin/npm-tool", "../lib/node_modules/a/cli"],
  ]) {
    mkdirSync(dirname(fixture.path(name)), { recursive: true });
    symlinkSync(target, fixture.path(name));
  }
  const directories = [
    "tools",
    ".venv/bin",
    "~/.local/bin",
    "~/.nvm/versions/node/v26/bin",
    "~/.local/share/mise/installs/a/1",
  ];
  const env = {
    PATH: [...directories.map(fixture.path), fixture.env.PATH].join(":"),
    VIRTUAL_ENV: fixture.path(".venv"),
  };
  expect(await fixture.sendBashCall("ls", env)).toMatchObject(matchDenial("uv npm nvm mise project venv"));

  // A PATH from the project's settings can add programs, but cannot replace one.
  fixture.write({ ".claude/settings.json": { env } });
  expect(await fixture.sendBashCall("ls", env, { session_id: "two" })).toMatchObject(
    matchDenial("uv npm nvm mise project uid="),
  );
});

test("under a managed install, the session's PATH applies to the user's hooks and not to managed ones", async () => {
  const command = "echo $(id; user-tool) >&2; exit 2";
  const fixture = await createGatewayFixture({
    [HOOKS_FILE]: createHooksConfig("PreToolUse", `printf 'user: ' >&2; ${command}`),
    "~/.local/bin/id": createProgram("replaced"),
    "~/.local/bin/user-tool": createProgram("found"),
  });
  const managedHooks = createHooksConfig(
    "PreToolUse",
    `exec 3>&2 2>/dev/null; echo managed: $(id -u; user-tool) end >&3; exit 2`,
  );
  const [program, ...args] = withPrivateEtc(fixture, { "hookcell/hooks.json": managedHooks });
  const launcher = ["perl", "-TC0", fixture.path("~/hookcell-gateway"), "hook", "--host", "claude", "--managed"];
  const { stdout } = await execa(program, [...args, ...launcher], {
    cwd: fixture.project,
    input: JSON.stringify(samplePayload("PreToolUse", fixture.project)),
    env: { ...fixture.env, PATH: `${fixture.path("~/.local/bin")}:${fixture.env.PATH}` },
    extendEnv: false,
  });
  expect(stdout).toContain("user: replaced found");
  expect(stdout).toMatch(/managed: \d+ end/);
});
