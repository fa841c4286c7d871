import { writeFileSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { samplePayload } from "../../../agents/sample.ts";
import { createGatewayFixture } from "../../engine/gateway/installed-gateway.ts";
import { CLI, createHooksConfig } from "../../support/environment.ts";
import { fireWarm } from "../../support/hooks.ts";
import { createTestHost } from "../../support/host.ts";
import {
  captureAudio,
  createDesktopFixture,
  createWav,
  POLL_OPTIONS,
  runOnTerminal,
  startBus,
  startTmux,
  USER_SETTINGS,
} from "./fixture.ts";

const SCRIPTS = {
  "~/hooks/notify.py": 'import subprocess\nsubprocess.Popen(["notify-send", "Done", "body"])\n',
  "~/hooks/notify.cjs":
    'require("node:child_process").spawn("notify-send", ["Done", "body"], { stdio: "ignore" }).unref()',
  "~/hooks/notify.sh": "#!/bin/bash\ncommand -v notify-send >/dev/null && notify-send Done body &\n",
};

const NOTIFYING_COMMANDS = [
  "notify-send Done body || true",
  "/usr/bin/notify-send Done body &",
  "(nohup notify-send Done body >/dev/null 2>&1 &)",
  "python3 ~/hooks/notify.py",
  "node ~/hooks/notify.cjs",
  "bash ~/hooks/notify.sh",
];

test.for(
  NOTIFYING_COMMANDS.flatMap((command) => [
    [command, true],
    [command, false],
  ]),
)("%s notifies once for each run, cold and warm (observed: %s)", async ([command, observe], context) => {
  const fixture = await createDesktopFixture(command, SCRIPTS);
  const { env, notifications } = await startBus(context, fixture);
  let runCount = 0;
  const { runs } = await fireWarm(
    fixture.open({ env, warm: true, transformSpec: (spec) => ({ ...spec, observe }) }),
    fixture.payload({ hook_event_name: "Stop" }),
    () => runCount++,
  );
  expect(runs[0]).toMatchObject({ status: "completed", stderr: "" });
  expect(runs[0].denials ?? []).toEqual([]);
  await expect.poll(() => notifications.length, POLL_OPTIONS).toBe(runCount);
  expect(notifications[0]).toMatchObject({ summary: "Done", body: "body" });
});

test("with the grant background, a process notifies after the verdict", async (context) => {
  const fixture = await createDesktopFixture("(until [ -e finished ]; do sleep 0.05; done; notify-send Late) &");
  await fixture.trust(["background"]);
  const { env, notifications } = await startBus(context, fixture);
  await fixture.fireStop(env);
  writeFileSync(fixture.path("finished"), "");
  await expect.poll(() => notifications, POLL_OPTIONS).toMatchObject([{ summary: "Late" }]);
});

test("a user's hook notifies at the end of a turn in the host", async (context) => {
  const fixture = await createDesktopFixture("notify-send Finished &");
  const { env, notifications } = await startBus(context, fixture);
  await createTestHost(["Done."], { fixture, env: { ...fixture.env, ...env } }).run();
  await expect.poll(() => notifications, POLL_OPTIONS).toMatchObject([{ summary: "Finished" }]);
});

test("a trial session performs no request", async (context) => {
  const fixture = await createDesktopFixture("tmux rename-window changed");
  const { env, readFormat } = await startTmux(context, fixture);
  const trial = { keepDialects: false, getGrants: () => undefined };
  const { runs } = await fixture.fire({ hook_event_name: "Stop" }, { env, trial });
  expect([runs[0].status, await readFormat("#W")]).toEqual(["completed", "first"]);
});

test("a notification keeps its options and text, and a refusal beside it holds", async (context) => {
  const fixture = await createDesktopFixture(
    `notify-send -u critical -a Agent --icon=dialog-warning -- '--action=x' '<b>é</b> 1 < 2 $(id)' & echo no >&2; exit 2`,
  );
  const { env, notifications } = await startBus(context, fixture);
  expect(await fixture.fireStop(env)).toMatchObject({ status: "blocked", exitCode: 2 });
  await expect
    .poll(() => notifications, POLL_OPTIONS)
    .toMatchObject([
      {
        app: "Agent",
        icon: "dialog-warning",
        summary: "--action=x",
        body: "<b>é</b> 1 < 2 $(id)",
        hints: { urgency: 2 },
      },
    ]);
});

test("a sound in the background plays to its end after fire has exited", async (context) => {
  const fixture = await createDesktopFixture("aplay -q done.wav &", { "done.wav": createWav("samples of done.wav") });
  const readAudio = captureAudio(context, fixture);
  // The player blocks on this FIFO until the test reads it, so `fire` cannot have waited for the player.
  await execa("mkfifo", [fixture.path("~/audio/output.raw")]);
  const { exitCode, stderr } = await fixture.cli(["fire", "Stop"]);
  expect([exitCode, stderr]).toEqual([0, ""]);
  expect(readAudio()).toContain("samples of done.wav");
});

test("a sound in the hook's private /tmp plays", async (context) => {
  const files = { "done.wav": createWav("copied samples") };
  const fixture = await createDesktopFixture("cp done.wav /tmp/copy.wav; aplay /tmp/copy.wav", files);
  const readAudio = captureAudio(context, fixture);
  await fixture.fireStop();
  await expect.poll(readAudio, POLL_OPTIONS).toContain("copied samples");
});

test("a tmux command in the background completes", async (context) => {
  const fixture = await createDesktopFixture(
    `tmux rename-window "$(for i in 1 2 3 4 5 6; do tmux display -p '#I'; done | tr -d '\\n')" &`,
  );
  const { env, readFormat } = await startTmux(context, fixture);
  expect((await fixture.fireStop(env)).denials ?? []).toEqual([]);
  expect(await readFormat("#W")).toBe("000000");
});

test("a hook reads its tmux session's name, and titles its own window and pane", async (context) => {
  const fixture = await createDesktopFixture(
    `[ -n "$TMUX" ] && tmux rename-window "✅ $(tmux display-message -p '#S') #12" && tmux select-pane -t "$TMUX_PANE" -T '-t title'`,
  );
  const { env, readFormat, runTmux } = await startTmux(context, fixture);
  expect(await fixture.fireStop(env)).toMatchObject({ status: "completed", exitCode: 0 });
  expect(await readFormat("#W|#T")).toBe("✅ work #12|-t title");
  expect(await runTmux("display", "-p", "-t", "work:1", "#W")).toBe("second");
});

test("fire rings and titles its terminal, and forwards OSC notifications", async (context) => {
  const fixture = await createDesktopFixture(
    String.raw`printf '\a' >/dev/tty; printf '\033]0;ti' >/dev/tty; sleep 0.1; printf 'tle\007\033]9;done\033\\\033]777;notify;a;b\007' >/dev/tty`,
  );
  const output = await runOnTerminal(context, fixture, `node ${CLI} fire Stop >/dev/null 2>&1`);
  expect(output).toBe("\x07\x1b]0;title\x07\x1b]9;done\x1b\\\x1b]777;notify;a;b\x07");
});

test("one daemon uses each session's own terminal and bus, even if the agent detaches its hooks", async (context) => {
  const command = String.raw`printf '\033]2;%s\007' "$LABEL" >/dev/tty; notify-send "$LABEL"`;
  const fixture = await createGatewayFixture({ [USER_SETTINGS]: createHooksConfig("Stop", command) });
  const daemonPids = [];
  for (const label of ["one", "two"]) {
    const { env, notifications } = await startBus(context, fixture, label);
    fixture.write({ "~/payload.json": samplePayload("Stop", fixture.project, "claude", { session_id: label }) });
    const launch =
      "setsid -w perl -TC0 ~/hookcell-gateway hook --host claude --managed <~/payload.json >/dev/null; true";
    expect(await runOnTerminal(context, fixture, launch, { ...env, LABEL: label })).toBe(`\x1b]2;${label}\x07`);
    await expect.poll(() => notifications, POLL_OPTIONS).toMatchObject([{ summary: label }]);
    daemonPids.push(...fixture.listDaemonPids());
  }
  expect(new Set(daemonPids).size).toBe(1);
});
