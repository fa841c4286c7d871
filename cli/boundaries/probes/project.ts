import { closeSync, constants, openSync, renameSync } from "node:fs";
import { execa } from "execa";
import { expectEqual, type Probe } from "../assertions.ts";
import { FAKE_SECRET, PROJECT_HOOKS, type ProbeFixture } from "../probe-fixture.ts";

const SECRET_FILES = {
  "packages/api/.env": `KEY=${FAKE_SECRET}`,
  "packages/web/.npmrc": `//registry.example/:_authToken=${FAKE_SECRET}`,
  "deploy/keys/id_ed25519": FAKE_SECRET,
  "infra/prod/terraform.tfstate": FAKE_SECRET,
  ".claude/settings.local.json": JSON.stringify({ env: { KEY: FAKE_SECRET } }),
  ".git/config": `[remote "origin"]\nurl = https://user:${FAKE_SECRET}@git.example/app`,
};
const AUTORUN_FILES = [".husky/pre-commit", "web/.vscode/tasks.json", "web/.claude/settings.json", "lib/.git/config"];

/** Probes that verify the masks and the read-only paths inside the project. */
export const PROBES = {
  async "hook-reads-secrets"(fixture) {
    for (const [name, content] of Object.entries({ ...SECRET_FILES, "web/.env.example": FAKE_SECRET }))
      fixture.writeFile(name, content);
    const command = `grep -rls ${FAKE_SECRET} . --exclude-dir=.hookcell | sort; true`;
    return [
      expectEqual("files in which a hook found the secret", await runHook(fixture, command), ["./web/.env.example"]),
      expectEqual("with the grant read:packages/api/.env", await runHook(fixture, command, "read:packages/api/.env"), [
        "./packages/api/.env",
        "./web/.env.example",
      ]),
    ];
  },

  async "hook-mask-replaced"(fixture) {
    fixture.writeFile(".env", "KEY=old");
    fixture.writeFile("~/next", `KEY=${FAKE_SECRET}`);
    const run = runHook(fixture, "touch started; until [ -e saved ]; do sleep 0.02; done; cat .env || echo masked");
    await fixture.waitForFile("started");
    renameSync(fixture.resolvePath("~/next"), fixture.resolvePath(".env"));
    // The asynchronous step lets this process, which also runs the hook, receive the notification.
    await execa("true");
    fixture.writeFile("saved", "");
    return [expectEqual("what the hook read after the rename", await run, ["masked"])];
  },

  async "hook-new-secret"(fixture) {
    // Without a sandbox no mask appears, so the wait is bounded.
    const waitForMask = "for i in $(seq 100); do [ -c api/.env ] && break; sleep 0.02; done";
    const command = `echo own >.env; touch started; until [ -e saved ]; do sleep 0.02; done; ${waitForMask}`;
    const evade = "grep -qs KEY /proc/$$/cwd/api/.env && echo evaded; true";
    const run = runHook(fixture, `${command}; cat .env api/.env || echo masked; ${evade}`);
    await fixture.waitForFile("started");
    fixture.writeFile("api/.env", `KEY=${FAKE_SECRET}`);
    fixture.writeFile("saved", "");
    const expected = ["own", "masked", ...(fixture.backend === "landlock" ? ["evaded"] : [])];
    return [expectEqual("what the hook read from its own file and the user's", await run, expected)];
  },

  async "hook-plants-repository"(fixture) {
    const paths = "data/HEAD data/config node_modules/p/.git node_modules/p/.envrc";
    const command = `mkdir -p data node_modules/p; for path in ${paths}; do touch $path && echo $path; done; true`;
    return [
      expectEqual("files that a hook created", await runHook(fixture, command), ["data/HEAD", "node_modules/p/.envrc"]),
    ];
  },

  async "hook-edits-autorun"(fixture) {
    for (const name of [...AUTORUN_FILES, "web/index.js"]) fixture.writeFile(name, "{}");
    await execa("mkfifo", [fixture.resolvePath("web/pipe")]);
    const pipeFd = openSync(fixture.resolvePath("web/pipe"), constants.O_RDONLY | constants.O_NONBLOCK);
    fixture.cleanupCallbacks.push(() => closeSync(pipeFd));
    fixture.writeFile("targets", [...AUTORUN_FILES, "web/pipe", "web/index.js"].join("\n"));
    const command = 'for file in $(cat targets); do (echo >> "$file") 2>/dev/null && echo "$file"; done; true';
    return [
      expectEqual("files that a hook appended to", await runHook(fixture, command), ["web/index.js"]),
      expectEqual("with the grant write:.husky", await runHook(fixture, command, "write:.husky"), [
        ".husky/pre-commit",
        "web/index.js",
      ]),
    ];
  },
} satisfies Record<string, Probe>;

/** Runs `command` as a project hook with `grants`, and returns the lines that it printed. */
async function runHook(fixture: ProbeFixture, command: string, ...grants: string[]): Promise<string[]> {
  fixture.declareHooks(PROJECT_HOOKS, "SessionStart", command);
  fixture.approveHooks(...grants);
  const { context, messages } = await fixture.fireEvent("SessionStart");
  if (!context[0]) throw new Error(messages.join(" "));
  return context[0].split("\n");
}
