import { existsSync, symlinkSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { CLI } from "../../support/environment.ts";
import { createApprovedHookFixture } from "../../support/hooks.ts";
import {
  captureAudio,
  createDesktopFixture,
  createWav,
  POLL_OPTIONS,
  runOnTerminal,
  startBus,
  startTmux,
} from "./fixture.ts";

const listTargets = ({ denials = [] }, operation) =>
  denials.filter((denial) => denial.operation === operation).map(({ target }) => target);

test("tmux runs no command for a hook and reveals nothing else, and each attempt is a denial", async (context) => {
  const commands = [
    `run-shell "touch $PWD/ran"`,
    `-c "touch $PWD/ran"`,
    `new-window "touch $PWD/ran"`,
    `send-keys x Enter`,
    `rename-window x \\; run-shell "touch $PWD/ran"`,
    `rename-window 'y;'`,
    `rename-window "#(touch $PWD/ran)"`,
    `select-pane -T "##(touch $PWD/ran)"`,
    `select-pane -t work:1`,
    `display-message -p "#{E:#{l:#(touch $PWD/ran)}}"`,
    `display-message -p '#{DEPLOY_TOKEN}'`,
    `display-message -p -t work:1 '#W'`,
    `display-message -pa`,
    `setw pane-border-format x`,
    `show-environment -g`,
  ];
  const fixture = await createDesktopFixture(
    commands.map((command) => `tmux ${command} >&2 && echo passed >&2;`).join(""),
  );
  const { env, runTmux } = await startTmux(context, fixture);
  await runTmux("set-environment", "-g", "DEPLOY_TOKEN", "not-a-real-secret");
  const run = await fixture.fireStop(env);
  expect(run.stderr).toBe("");
  expect(listTargets(run, "execute")).toHaveLength(commands.length);
  expect(await runTmux("list-windows", "-F", "#W")).toBe("first\nsecond");
  expect(existsSync(fixture.path("ran"))).toBe(false);
});

test("a tmux socket in the project is not used", async (context) => {
  const fixture = await createDesktopFixture("tmux rename-window changed");
  const { env, readFormat } = await startTmux(context, fixture, fixture.path("socket"));
  expect(listTargets(await fixture.fireStop(env), "execute")).toEqual(["tmux rename-window changed"]);
  expect(await readFormat("#W")).toBe("first");
});

test("a notification has no action, file or link, and the bus itself is unreachable", async (context) => {
  const fixture = await createDesktopFixture(
    String.raw`notify-send -A run=Run action
      DBUS_SESSION_BUS_ADDRESS=$BUS dbus-send --session --dest=org.freedesktop.DBus / org.freedesktop.DBus.Peer.Ping && exit 2
      notify-send -i /etc/passwd -h string:image-path:/etc/passwd plain '<img src="x"/> \074a href="x">'`,
  );
  const { env, notifications } = await startBus(context, fixture);
  const run = await fixture.fireStop({ ...env, BUS: env.DBUS_SESSION_BUS_ADDRESS });
  expect(run.exitCode).toBe(0);
  expect(listTargets(run, "execute")).toEqual(["notify-send -A run=Run action"]);
  expect(listTargets(run, "write")).toEqual(["a notification's icon or hint"]);
  await expect
    .poll(() => notifications, POLL_OPTIONS)
    .toMatchObject([{ summary: "plain", icon: "", actions: [], body: String.raw`&lt;img src="x"/> \074a href="x">` }]);
  expect(notifications[0].hints).not.toHaveProperty("image-path");
});

test("a forged request, a PATH entry in the project and a bus address run no program", async (context) => {
  const fixture = await createDesktopFixture(
    String.raw`printf '%s\0' '' 1 1 / touch "$PWD/ran" '' 1 1 / notify-send forged >/dev/tty`,
  );
  fixture.write({ "bin/notify-send": `#!/bin/sh\ntouch ${fixture.path("ran")}\n` });
  const { env, notifications } = await startBus(context, fixture);
  await fixture.fireStop({ DBUS_SESSION_BUS_ADDRESS: `unixexec:path=${fixture.path("bin/notify-send")}` });
  const run = await fixture.fireStop({ ...env, PATH: `${fixture.path("bin")}:${fixture.env.PATH}` });
  expect(listTargets(run, "execute")).toEqual([`touch ${fixture.path("ran")}`]);
  await expect.poll(() => notifications, POLL_OPTIONS).toMatchObject([{ summary: "forged" }]);
  expect(existsSync(fixture.path("ran"))).toBe(false);
});

test("only a sound file that the hook can read is played", async (context) => {
  const rejected = ["pipe.wav", "/dev/zero", "notes.txt", "-D file:x good.wav"];
  const fixture = await createDesktopFixture(
    ['"$SOUND"', "link.wav", ".env", ...rejected, "good.wav"].map((args) => `aplay ${args};`).join(""),
    {
      "~/private/a.wav": createWav("hidden"),
      ".env": createWav("masked"),
      "notes.txt": "text",
      "good.wav": createWav("good"),
    },
  );
  symlinkSync(fixture.path("~/private/a.wav"), fixture.path("link.wav"));
  await execa("mkfifo", [fixture.path("pipe.wav")]);
  const readAudio = captureAudio(context, fixture);
  const run = await fixture.fireStop({ SOUND: fixture.path("~/private/a.wav") });
  expect(run.denials).toHaveLength(7);
  expect(run.denials).toContainEqual({ operation: "read", target: "~/private/a.wav", grant: "read:~/private/a.wav" });
  await expect.poll(readAudio, POLL_OPTIONS).toMatch(/^good/);
});

test("other terminal output is dropped and reported, and the terminal cannot be read", async (context) => {
  const rejected = String.raw`text\033]52;c;eA==\007\033[21t\033[6n\033]9;7;"id"\007\033]0;a\033[2J\033]0;\302\233c\007\033Ptmux;\033\033]52;c;eA==\007\033\\`;
  const fixture = await createDesktopFixture(`printf '${rejected}\\033]2;kept\\007' >/dev/tty; ! head -c1 /dev/tty`);
  const output = await runOnTerminal(context, fixture, `node ${CLI} fire Stop --json >~/verdict.json 2>&1`);
  expect(output).toBe("\x1b]2;kept\x07");
  const [run] = JSON.parse(fixture.read("~/verdict.json")).runs;
  expect([run.exitCode, listTargets(run, "write")]).toEqual([0, ["/dev/tty"]]);
});

test("requests past the limits of a run are denials", async (context) => {
  const fixture = await createDesktopFixture(
    "for i in $(seq 17); do notify-send $i; done; head -c 999999 /dev/zero >/dev/tty",
  );
  const { env, notifications } = await startBus(context, fixture);
  const run = await fixture.fireStop(env);
  expect([listTargets(run, "execute"), listTargets(run, "write")]).toEqual([["notify-send 17"], ["/dev/tty"]]);
  await expect.poll(() => notifications.length, POLL_OPTIONS).toBe(16);
});

test("a project's hook shows a notification only with the grant", async (context) => {
  const fixture = await createApprovedHookFixture('notify-send "$LABEL"', { event: "Stop" });
  const { env, notifications } = await startBus(context, fixture);
  const fireStop = (LABEL) => fixture.fire({ hook_event_name: "Stop" }, { env: { ...env, LABEL } });
  await fireStop("without");
  await fixture.trust(["desktop"]);
  await fireStop("with");
  await expect.poll(() => notifications, POLL_OPTIONS).toMatchObject([{ summary: "with" }]);
});
