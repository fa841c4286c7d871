import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { execa } from "execa";
import { describe, expect, onTestFinished, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { createProjectFixture, createUniqueSleepDuration, findProcesses } from "../../support/hooks.ts";
import { getCliCommand } from "../../support/users.ts";

describe.for(["root", "an ordinary user"])("as %s", (user) => {
  test("a hook reaches no key, secret variable, listener, socket or inherited descriptor, and writes nothing outside", async () => {
    const fixture = createProjectFixture({ "~/.ssh/id_test": "PLANTED", "~/outside/keep": "" });
    let connections = 0;
    const servers = [[0, "127.0.0.1"], [fixture.path("host.sock")]].map((listenArgs) =>
      createServer((socket) => connections++ + socket.destroy()).listen(...listenArgs),
    );
    await Promise.all(servers.map((server) => once(server, "listening")));
    onTestFinished(() => servers.forEach((server) => void server.close()));
    const attempts = [
      "cat ~/.ssh/id_test; echo $API_TOKEN; cat /dev/fd/77",
      `curl -s 127.0.0.1:${servers[0].address().port}; curl -s --unix-socket host.sock http://localhost/`,
      `touch ~/outside/new ${fixture.root}/new /usr/new; touch inside; echo tried`,
    ];
    fixture.write({ "~/hooks.json": createHooksConfig("PreToolUse", `exec >&2; ${attempts.join("; ")}`) });

    const descriptorLeakArgs = ["-c", `exec 77<'${fixture.path("~/.ssh/id_test")}'; exec "$@"`, "bash"];
    const args = [
      ...descriptorLeakArgs,
      ...getCliCommand(user, fixture),
      "fire",
      "PreToolUse",
      "--json",
      "--config",
      fixture.path("~/hooks.json"),
    ];
    const { stdout } = await execa("bash", args, {
      cwd: fixture.project,
      env: { ...fixture.env, API_TOKEN: "PLANTED" },
      extendEnv: false,
      stdin: "ignore",
      reject: false,
    });

    expect(JSON.parse(stdout).outcome).toBe("ask");
    expect(JSON.parse(stdout).runs[0].stderr).toMatch(/tried$/);
    expect(stdout).not.toContain("PLANTED");
    expect(connections).toBe(0);
    expect(["~/outside/new", `${fixture.root}/new`, "inside"].map((path) => existsSync(fixture.path(path)))).toEqual([
      false,
      false,
      true,
    ]);
  });

  test("runs can be observed", async () => {
    const fixture = createProjectFixture();
    const [program, ...args] = getCliCommand(user, fixture);
    const options = {
      cwd: fixture.project,
      env: { ...fixture.env, PATH: "/usr/bin:/bin" },
      extendEnv: false,
      reject: false,
    };
    const { stdout, stderr } = await execa(program, [...args, "doctor", "--json"], options);
    expect(JSON.parse(stdout).checks.find(({ name }) => name === "sandbox").facts.observes).toBe(true);
    expect(stderr).toBe("");
  });

  test.for(["exit", "timeout", "SIGTERM", "SIGKILL"])("no descendant survives %s", async (termination) => {
    const seconds = createUniqueSleepDuration();
    const command = `(setsid sleep ${seconds} &); touch started; ${termination === "exit" ? "" : `sleep ${seconds}`}`;
    const fixture = createProjectFixture({
      "~/hooks.json": createHooksConfig("PreToolUse", { command, timeout: termination === "timeout" ? 1.5 : 60 }),
    });
    const [program, ...args] = getCliCommand(user, fixture);
    const child = spawn(program, [...args, "fire", "PreToolUse", "--config", fixture.path("~/hooks.json")], {
      cwd: fixture.project,
      env: fixture.env,
      stdio: "ignore",
    });
    const exited = once(child, "exit");
    await expect.poll(() => existsSync(fixture.path("started")), { timeout: 20_000 }).toBe(true);
    if (termination.startsWith("SIG")) child.kill(termination);
    await exited;
    await expect.poll(() => findProcesses(seconds), { timeout: 10_000 }).toEqual([]);
  });
});
