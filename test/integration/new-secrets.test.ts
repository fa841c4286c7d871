import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, rmSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { BACKEND } from "../support/backend.ts";
import { createHooksConfig } from "../support/environment.ts";
import { createApprovedHookFixture, createProjectFixture, fireWarm } from "../support/hooks.ts";
import { createCliRunner } from "../support/users.ts";

const SEARCH = "grep -rs 'PLANTE[D]' . | sort";
const waitInHook = (path) => `until [ -e ${path} ]; do sleep 0.02; done`;
/** Shell code that tests whether `name` is masked. With mounts, it makes no call on that path. */
const testMask = (name) =>
  BACKEND === "landlock"
    ? `[ -c ${name} ] || { [ -s ${name} ] && ! grep -qs 'PLANTE[D]' ${name}; }`
    : `grep -qF '/app/${name} ' /proc/mounts`;
const waitForMasks = (...names) => names.map((name) => `until ${testMask(name)}; do sleep 0.02; done`).join("; ");

describe.for(["root", "an ordinary user"])("as %s", (user) => {
  /** Fires a Stop hook that runs `command` once the file `resumed` exists. Resolves when the hook has started. */
  async function startHook(command, { files = {}, grants = [], wrap = String } = {}) {
    const handler = { command: wrap(`touch started; ${waitInHook("resumed")}; ${command}`), timeout: 120 };
    const fixture = createProjectFixture({ "~/.claude/settings.json": createHooksConfig("Stop", handler), ...files });
    const runCli = createCliRunner(user, fixture);
    await runCli(["trust", "--all", "--yes", "--no-trial", ...grants.flatMap((grant) => ["--grant", grant])]);
    const subprocess = runCli(["fire", "Stop", "--json"]);
    onTestFinished(() => void subprocess.kill("SIGKILL"));
    const waitForFile = (path) => expect.poll(() => existsSync(fixture.path(path)), { timeout: 60_000 }).toBe(true);
    await waitForFile("started");
    async function finishRun() {
      fixture.write({ resumed: "" });
      return JSON.parse((await subprocess).stdout).runs[0];
    }
    return { ...fixture, subprocess, waitForFile, finishRun };
  }

  test("secrets that the user creates or adds during a run are masked, except those that a grant names", async () => {
    const names = [".env", "new/deep/id_rsa", "web/.npmrc", ".claude/settings.local.json", "data/a.dump"];
    const command = `${waitForMasks(...names.slice(0, 3), names[4])}; until ! grep -q 'PLANTE[D]' ${names[3]}; do sleep 0.02; done`;
    const hook = await startHook(`${command}; exec >&2; ${SEARCH}; cat web/.npmrc`, {
      files: { "web/.npmrc": "a=1\n", [names[3]]: "{}", "~/.config/hookcell/config.toml": 'mask = ["*.dump"]' },
      grants: ["read:api/.env", "background"],
    });
    hook.write({ ".env": "PLANTED", "new/deep/id_rsa": "PLANTED", "data/a.dump": "PLANTED", "api/.env": "PLANTED" });
    hook.write({ [names[3]]: { env: { KEY: "PLANTED" } } });
    appendFileSync(hook.path("web/.npmrc"), "_auth=PLANTED\n");
    expect(await hook.finishRun()).toMatchObject({ status: "completed", stderr: "./api/.env:PLANTED\na=1" });
  });

  test("an observed run cannot read a new secret by its path, however soon it tries", async () => {
    const hook = await startHook("until [ -s .env ] || [ -c .env ]; do :; done; cat .env >&2; true");
    const run = hook.finishRun();
    hook.write({ ".env": "PLANTED" });
    expect(await run).toMatchObject({ stderr: expect.stringMatching(/^cat: .env: Permission denied$/) });
  });

  test("a hook can read, move and delete the secret files that it wrote itself", async () => {
    const create = "echo 1 >.env; echo 2 >next; mv next a.tfstate; mkdir -p staged/.secrets; echo 3 >staged/.secrets/a";
    const use = "mv staged b; cat .env a.tfstate b/.secrets/a >&2; rm -r .env a.tfstate b";
    const hook = await startHook(`${create}; touch created; ${waitForMasks("id_rsa")}; ${use}`);
    const run = hook.finishRun();
    await hook.waitForFile("created");
    hook.write({ id_rsa: "PLANTED" });
    expect(await run).toMatchObject({ status: "completed", stderr: "1\n2\n3" });
  });

  test("a new secret is masked again when it is saved by rename", async () => {
    const steps = [waitForMasks(".env"), "touch masked", waitInHook("saved"), waitForMasks(".env"), `${SEARCH} >&2`];
    const hook = await startHook(steps.join("; "));
    hook.write({ ".env": "PLANTED" });
    const run = hook.finishRun();
    await hook.waitForFile("masked");
    execFileSync("sed", ["-i", "s/$/2/", hook.path(".env")]);
    hook.write({ saved: "" });
    expect(await run).toMatchObject({ status: "completed", stderr: "" });
  });

  test.for(["exits", "is killed"])("a background process keeps its masks after hookcell %s", async (ending) => {
    const command = `echo own >id_rsa; ${waitForMasks(".env", "web/.env")}; (${SEARCH}; cat id_rsa) >next; mv next result`;
    const hook = await startHook(command, {
      files: { ".env": "OLD" },
      grants: ["background"],
      // The bound ends the process if the test fails.
      wrap: (script) => `timeout 120 sh <<'END' >/dev/null 2>&1 ${ending === "exits" ? "&" : ""}\n${script}\nEND`,
    });
    if (ending === "is killed") hook.subprocess.kill("SIGKILL");
    await hook.subprocess;
    rmSync(hook.path(".env"));
    hook.write({ ".env": "PLANTED", "web/.env": "PLANTED", resumed: "" });
    await hook.waitForFile("result");
    expect(hook.read("result")).toBe("own\n");
  });
});

test("a warm run gets the mask of a secret that is created while it runs", async () => {
  const command = `if [ -e pause ]; then touch started; ${waitForMasks(".env")}; ${SEARCH} >&2; fi`;
  const fixture = await createApprovedHookFixture({ command, timeout: 120 }, { event: "Stop" });
  const hooks = fixture.open({ warm: true });
  const payload = fixture.payload({ hook_event_name: "Stop" });
  await fireWarm(hooks, payload);
  fixture.write({ pause: "" });
  const fireAndSave = async () => {
    for (const name of ["started", ".env"]) rmSync(fixture.path(name), { force: true });
    const verdict = hooks.fire(payload);
    await expect.poll(() => existsSync(fixture.path("started")), { timeout: 60_000 }).toBe(true);
    fixture.write({ ".env": "PLANTED" });
    return (await verdict).runs[0];
  };
  let run;
  do run = await fireAndSave();
  while (!run.warm && run.status === "completed");
  expect(run).toMatchObject({ status: "completed", stderr: "" });
});
