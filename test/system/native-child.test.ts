import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { NativeChild } from "../../system/native-child.ts";

async function runScript(script: string, { args = [], cwd = "/", env = {} } = {}) {
  const child = new NativeChild("/bin/sh", ["-c", script, "sh", ...args], { cwd, env, stdio: ["pipe", "pipe", 2] });
  child.sockets[0].on("error", () => {}).end("input");
  const [stdout, code] = await Promise.all([text(child.sockets[1]), child.exited]);
  return { stdout, code };
}

test("a child gets its arguments, variables, working directory and streams", async () => {
  const options = { args: ["", "é b"], cwd: "/usr", env: { NAME: "a=ü" } };
  expect(await runScript('echo "$#|$2|$NAME|$HOME|$(pwd)|$(/bin/cat)"; exit 3', options)).toEqual({
    stdout: "2|é b|a=ü||/usr|input\n",
    code: 3,
  });
});

test("a child leads a new session, and inherits no ignored or blocked signal", async () => {
  const { stdout } = await runScript("exec /bin/cat /proc/self/stat /proc/self/status");
  const [pid, , , , groupId, sessionId] = stdout.split(" ");
  expect([groupId, sessionId]).toEqual([pid, pid]);
  expect(stdout).toMatch(/^SigBlk:\s0+\nSigIgn:\s0+$/m);
});

test("each of several children that exit together reports its own status", async () => {
  const results = await Promise.all(
    ["exit 0", "exit 255", "kill -9 $$"].map((script) => runScript(`/bin/cat; ${script}`)),
  );
  expect(results.map(({ code }) => code)).toEqual([0, 255, 137]);
});

test("a failed start throws its errno, and a NUL never truncates an argument", async () => {
  await expect(runScript(":", { cwd: "/missing" })).rejects.toMatchObject({ code: "ENOENT" });
  await expect(runScript(":", { args: ["x".repeat(2 ** 21)] })).rejects.toMatchObject({ code: "E2BIG" });
  await expect(runScript("echo a\0b")).rejects.toThrow("contains a NUL character");
});
