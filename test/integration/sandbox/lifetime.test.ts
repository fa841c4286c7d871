import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { runInSandbox } from "../../../hooks/sandbox/run.ts";
import { BACKEND } from "../../support/backend.ts";
import { CLI, createHooksConfig, ROOT } from "../../support/environment.ts";
import {
  BLOCK,
  createApprovedHookFixture,
  createProjectFixture,
  createUniqueSleepDuration,
  findProcesses,
} from "../../support/hooks.ts";

const createDetachedSleepCommand = (seconds) =>
  `trap '' TERM; sleep ${seconds} & setsid sleep ${seconds} & (setsid sleep ${seconds} &);`;
const waitUntilAllExited = (marker) => expect.poll(() => findProcesses(marker), { timeout: 10_000 }).toEqual([]);
const waitForSleepProcesses = (seconds, count) =>
  expect.poll(() => findProcesses(`sleep\0${seconds}`).length, { timeout: 20_000 }).toBe(count);

describe("no descendant survives", () => {
  test("an exit, and a descendant that keeps stdout open does not invalidate the output", async () => {
    const seconds = createUniqueSleepDuration();
    const fixture = await createApprovedHookFixture(`${createDetachedSleepCommand(seconds)} ${BLOCK}`);
    expect((await fixture.fire()).runs).toMatchObject([{ status: "blocked", detail: "refused" }]);
    await waitUntilAllExited(seconds);
  });

  test("a timeout, and a refusal printed before it applies", async () => {
    const seconds = createUniqueSleepDuration();
    const fixture = await createApprovedHookFixture({
      command: `${BLOCK}; ${createDetachedSleepCommand(seconds)} wait`,
      timeout: 2,
    });
    expect(await fixture.fire()).toMatchObject({ outcome: "block", reason: "refused", runs: [{ cause: "timeout" }] });
    await waitUntilAllExited(seconds);
  });

  test("a cancellation", async () => {
    const seconds = createUniqueSleepDuration();
    const fixture = await createApprovedHookFixture(`${createDetachedSleepCommand(seconds)} wait`);
    const controller = new AbortController();
    const pendingVerdict = fixture.fire({}, {}, { signal: controller.signal });
    await waitForSleepProcesses(seconds, 3);
    controller.abort(new Error("dropped"));
    await expect(pendingVerdict).rejects.toThrow("dropped");
    await waitUntilAllExited(seconds);
  });

  test("a cancellation in the first milliseconds", async () => {
    const seconds = createUniqueSleepDuration();
    const spec = {
      argv: ["sleep", seconds],
      cwd: "/",
      env: { PATH: "/usr/bin:/bin" },
      access: [],
      network: "none",
      backend: BACKEND,
      heapBytes: 2 ** 30,
    };
    for (let delay = 0; delay < 20; delay++) {
      expect(
        (await runInSandbox(spec, { timeoutMs: 60_000, outputBytes: 1000, signal: AbortSignal.timeout(delay) })).kind,
      ).toBe("cancelled");
    }
    await waitUntilAllExited(seconds);
  });

  test("SIGKILL of the runtime in the first milliseconds", async () => {
    const seconds = createUniqueSleepDuration();
    const fixture = createProjectFixture({
      "~/hooks.json": createHooksConfig(
        "PreToolUse",
        Array.from({ length: 8 }, (_, index) => `sleep ${seconds}${index}`),
      ),
    });
    // The 8 hooks start sequentially, so each SIGKILL interrupts sandboxes at different stages of startup.
    const program = `import { openHooks } from "${ROOT}/dist/index.js";
      import { readFileSync } from "node:fs";
      const countChildren = () => readFileSync("/proc/thread-self/children", "utf8").split(" ").length - 1;
      setInterval(() => countChildren() >= Number(process.argv[1]) && process.kill(process.pid, "SIGKILL"), 1);
      await openHooks({ configs: ["${fixture.path("~/hooks.json")}"] }).fire(${JSON.stringify(fixture.payload())});`;
    for (const spawnCount of [1, 3, 6, 8]) {
      const child = spawn(process.execPath, ["--input-type=module", "-e", program, String(spawnCount)], {
        cwd: fixture.project,
        env: fixture.env,
        stdio: "inherit",
      });
      expect((await once(child, "exit"))[1]).toBe("SIGKILL");
    }
    await waitUntilAllExited(seconds);
  });

  test.for(["required", "off"])("SIGKILL of the runtime mid-hook, with the sandbox %s", async (sandbox) => {
    const seconds = createUniqueSleepDuration();
    const children =
      sandbox === "off"
        ? `sleep ${seconds} & sleep ${seconds} & sleep ${seconds} &`
        : createDetachedSleepCommand(seconds);
    const fixture = await createApprovedHookFixture(`${children} wait`, {
      files: { "~/.config/hookcell/config.toml": `sandbox = "${sandbox}"` },
    });
    const child = spawn(process.execPath, [CLI, "fire", "PreToolUse"], {
      cwd: fixture.project,
      env: fixture.env,
      stdio: "ignore",
    });
    await waitForSleepProcesses(seconds, 3);
    child.kill("SIGKILL");
    await waitUntilAllExited(seconds);
  });

  test("a cancellation with the sandbox off, inside or outside the process group", async () => {
    const seconds = createUniqueSleepDuration();
    const fixture = await createApprovedHookFixture(`sleep ${seconds} & setsid sleep ${seconds} & wait`, {
      files: { "~/.config/hookcell/config.toml": 'sandbox = "off"' },
    });
    const controller = new AbortController();
    const pendingVerdict = fixture.fire({}, {}, { signal: controller.signal });
    await waitForSleepProcesses(seconds, 2);
    controller.abort();
    await expect(pendingVerdict).rejects.toThrow();
    await waitUntilAllExited(seconds);
  });
});

test("with the background grant, a child process outlives its hook and the runtime", async () => {
  const fixture = await createApprovedHookFixture("(while [ ! -e go ]; do sleep 0.05; done; touch done) &", {
    grants: ["background"],
  });
  expect((await fixture.cli(["fire", "PreToolUse"])).exitCode).toBe(0);
  fixture.write({ go: "" });
  await expect.poll(() => existsSync(fixture.path("done")), { timeout: 10_000 }).toBe(true);
});

test("a hook that never reads a large payload, or echoes it, does not deadlock", async () => {
  const fixture = await createApprovedHookFixture(["true", "cat", "wc -c >&2"]);
  const { runs } = await fixture.fire({ tool_input: { command: "x".repeat(5_000_000) } });
  expect(runs.map(({ status }) => status)).toEqual(Array(3).fill("completed"));
  expect(Number(runs[2].stderr)).toBeGreaterThan(5_000_000);
});

test.for(["", ">&2"])("500 MB of output %s adds under 64 MB to the runtime's memory", async (redirect) => {
  const fixture = createProjectFixture({
    "~/quiet.json": createHooksConfig("PreToolUse", "true"),
    "~/flood.json": createHooksConfig("PreToolUse", `yes | head -c 500000000 ${redirect}`),
    "~/peak.cjs": 'process.on("exit", () => console.error(process.resourceUsage().maxRSS))',
  });
  const fireWithConfig = (name) =>
    fixture.cli(["fire", "PreToolUse", "--json", "--config", fixture.path(name)], {
      env: { NODE_OPTIONS: `--require=${fixture.path("~/peak.cjs")}` },
    });
  const [baseline, largeOutput] = [await fireWithConfig("~/quiet.json"), await fireWithConfig("~/flood.json")];
  expect(JSON.parse(largeOutput.stdout)).toMatchObject({
    outcome: "ask",
    runs: [{ status: "failed", cause: "overflow" }],
  });
  expect(Number(largeOutput.stderr) - Number(baseline.stderr)).toBeLessThan(64 * 1024);
});

test("the heap limit stops a hook that allocates more", async () => {
  const fixture = await createApprovedHookFixture(`python3 -c 'bytearray(400 << 20)'`, {
    files: { "~/.config/hookcell/config.toml": "[limits]\nheap_bytes = 200_000_000" },
  });
  expect((await fixture.fire()).runs[0].stderr).toContain("MemoryError");
});
