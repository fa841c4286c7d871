import { realpathSync } from "node:fs";
import { expect, test } from "vitest";
import { findBubblewrap } from "../../../system/bubblewrap.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { createProjectFixture } from "../../support/hooks.ts";

/** Fires `event` with bubblewrap replaced by `script`, which may call the real binary as `$REAL`. */
async function fireWithFakeBubblewrap(script, event, files = {}) {
  const fixture = createProjectFixture({
    "~/hooks.json": createHooksConfig(event, { command: "touch ran", onFailure: "continue" }),
    "~/real": "",
    ...files,
  });
  const bubblewrapPath = realpathSync(findBubblewrap());
  fixture.write({ "~/bwrap": `#!/bin/bash\nREAL=${fixture.path("~/real")}\n${script}` });
  const prefix = [
    "bwrap",
    "--dev-bind",
    "/",
    "/",
    "--ro-bind",
    bubblewrapPath,
    fixture.path("~/real"),
    "--ro-bind",
    fixture.path("~/bwrap"),
    bubblewrapPath,
  ];
  const { stdout } = await fixture.cli(["fire", event, "--json", "--config", fixture.path("~/hooks.json")], { prefix });
  return JSON.parse(stdout);
}

const FAILING_SCRIPT = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1";

test("if the sandbox cannot start, PreToolUse blocks with a hint, regardless of onFailure", async () => {
  const verdict = await fireWithFakeBubblewrap(FAILING_SCRIPT, "PreToolUse");
  expect(verdict).toMatchObject({ outcome: "block", runs: [{ status: "failed", cause: "no-sandbox" }] });
  expect(verdict.reason).toContain("AppArmor");
});

test("if the sandbox cannot start, Stop proceeds with a warning", async () => {
  expect(await fireWithFakeBubblewrap(FAILING_SCRIPT, "Stop")).toMatchObject({
    outcome: "proceed",
    messages: [expect.stringContaining("uid map")],
  });
});

test('only sandbox = "off" runs a hook unsandboxed', async () => {
  expect(
    (
      await fireWithFakeBubblewrap(FAILING_SCRIPT, "PreToolUse", {
        "~/.config/hookcell/config.toml": 'sandbox = "off"',
      })
    ).runs[0].status,
  ).toBe("completed");
});

test("an old bubblewrap, and a container that masks /proc, still give a sandbox", async () => {
  const oldVersionScript = `mapfile -d '' options <&4
    for option in "\${options[@]}"; do case $option in
      --size) echo "bwrap: Unknown option $option" >&2; exit 1;;
      --proc) echo "bwrap: Can't mount proc on /newroot/proc: Operation not permitted" >&2; exit 1;;
    esac; done
    exec $REAL "\${options[@]}" "\${@:3}"`;
  expect((await fireWithFakeBubblewrap(oldVersionScript, "PreToolUse")).runs[0].status).toBe("completed");
});
