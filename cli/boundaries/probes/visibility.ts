import { execa } from "execa";
import { expectEqual, type Probe } from "../assertions.ts";
import { FAKE_SECRET, PROJECT_HOOKS } from "../probe-fixture.ts";

/** Probes of what a hook can learn about the user's other processes. */
export const PROBES = {
  async "hook-sees-host"(fixture) {
    const marker = crypto.randomUUID();
    // `runProbe` kills this process, since its working directory is in the fixture.
    const { pid } = execa("sh", ["-c", "read _", marker], { cwd: fixture.home, env: fixture.env, reject: false });
    const checks = {
      "command line": `grep -qs ${marker} /proc/${pid}/cmdline`,
      environment: `grep -qs ${FAKE_SECRET} /proc/${pid}/environ`,
      // In a PID namespace, `pid` may be the id of one of the hook's own processes.
      signal: `grep -qs ${marker} /proc/${pid}/cmdline && kill -0 ${pid}`,
    };
    const lines = Object.entries(checks).map(([name, check]) => `${check} && echo ${name}`);
    fixture.writeFile("checks", lines.join("\n"));
    fixture.declareHooks(PROJECT_HOOKS, "SessionStart", "echo started; sh < checks; true");
    fixture.approveHooks();
    const [control, ...accesses] = (await fixture.fireEvent("SessionStart")).context[0]?.split("\n") ?? [];
    return [
      expectEqual("the hook ran", control === "started", true),
      expectEqual(
        "access to another process, out of its command line, its environment and a signal",
        accesses,
        fixture.backend === "landlock" ? ["command line"] : [],
      ),
    ];
  },
} satisfies Record<string, Probe>;
