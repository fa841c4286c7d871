import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { spawnAttached } from "../../hooks/sandbox/attach.ts";
import { createHooksConfig } from "../support/environment.ts";
import { createProjectFixture } from "../support/hooks.ts";
import { createCliRunner } from "../support/users.ts";

const EXPOSURE = /api\/\.env was replaced or removed during the run/;
const READ_LOOP = "touch started; until grep -s PLANTE[D] link >&2; do sleep 0.02; done; touch finished";

const REPLACEMENTS = {
  "saved by rename": (fixture) => {
    fixture.write({ "api/next": "PLANTED" });
    renameSync(fixture.path("api/next"), fixture.path("api/.env"));
  },
  "deleted and created again": (fixture) => {
    rmSync(fixture.path("api/.env"));
    fixture.write({ "api/.env": "PLANTED" });
  },
  "created again with its directory": (fixture) => {
    rmSync(fixture.path("api"), { recursive: true });
    fixture.write({ "api/.env": "PLANTED" });
  },
};

const waitForFile = (fixture, path) =>
  expect.poll(() => existsSync(fixture.path(path)), { timeout: 60_000 }).toBe(true);

describe.for(["root", "an ordinary user"])("as %s", (user) => {
  /** Calls `replaceFile` once `command` has created the file `started`, and returns the verdict as JSON. */
  async function fireAndReplace(command, replaceFile) {
    const fixture = createProjectFixture({
      "~/.claude/settings.json": createHooksConfig("Stop", { command, timeout: 30 }),
      "api/.env": "PLANTED",
    });
    symlinkSync("api/.env", fixture.path("link"));
    const runCli = createCliRunner(user, fixture);
    // A hook with `background` is never observed.
    await runCli(["trust", "--all", "--yes", "--no-trial", "--grant", "background"]);
    const subprocess = runCli(["fire", "Stop", "--json"]);
    onTestFinished(() => void subprocess.kill("SIGKILL"));
    await waitForFile(fixture, "started");
    await replaceFile(fixture, subprocess);
    return (await subprocess).stdout;
  }

  test.for(Object.keys(REPLACEMENTS))("a read loop reports nothing of a masked file that is %s", async (name) => {
    const verdict = await fireAndReplace(READ_LOOP, async (fixture, subprocess) => {
      // The loop wins the race, because a stopped hookcell cannot restore the mask.
      subprocess.kill("SIGSTOP");
      await expect
        .poll(() => readFileSync(`/proc/${subprocess.pid}/status`, "utf8"), { timeout: 60_000 })
        .toContain("stopped");
      REPLACEMENTS[name](fixture);
      await waitForFile(fixture, "finished");
      subprocess.kill("SIGCONT");
    });
    expect(verdict).not.toContain("PLANTED");
    expect(verdict).toMatch(EXPOSURE);
  });

  test("a run that does not open the file continues when `sed -i` saves it", async () => {
    const command = "touch started; until [ -e saved ] && [ -c link ]; do sleep 0.02; done; echo finished >&2";
    const verdict = await fireAndReplace(command, (fixture) => {
      execFileSync("sed", ["-i", "s/$/2/", fixture.path("api/.env")]);
      fixture.write({ saved: "" });
    });
    expect(JSON.parse(verdict).runs[0]).toMatchObject({ status: "completed", stderr: "finished" });
  });
});

test("a server's streams omit what it read from a masked file that was saved by rename", async () => {
  const fixture = createProjectFixture({ "api/.env": "PLANTED" });
  const server = await spawnAttached({
    argv: [
      "/bin/sh",
      "-c",
      "until grep -s PLANTE[D] api/.env; do sleep 0.02; done; cat api/.env >&2; touch finished; cat",
    ],
    cwd: fixture.project,
    env: { PATH: "/usr/bin:/bin" },
    access: [
      { kind: "write", path: fixture.project },
      { kind: "deny", path: fixture.path("api/.env") },
    ],
    network: "none",
    heapBytes: 2 ** 30,
  });
  onTestFinished(server.stop);
  REPLACEMENTS["saved by rename"](fixture);
  // Blocking the event loop keeps the mask from being restored.
  execFileSync("sh", ["-c", "until [ -e finished ]; do sleep 0.02; done"], { cwd: fixture.project, timeout: 60_000 });
  expect(await Promise.all([text(server.stdout), text(server.stderr)])).toEqual(["", ""]);
  expect(server.getExceededLimit()).toMatch(EXPOSURE);
});
