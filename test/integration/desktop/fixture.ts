import { existsSync, mkdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { execa } from "execa";
import { expect, onTestFinished } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { createProjectFixture } from "../../support/hooks.ts";
import { requireProgram } from "../../support/prerequisites.ts";

export const USER_SETTINGS = "~/.claude/settings.json";
export const POLL_OPTIONS = { timeout: 30_000, interval: 50 };

/** Creates a project with one approved user hook on Stop. `fireStop` returns the verdict's only run. */
export async function createDesktopFixture(command, files = {}) {
  const fixture = createProjectFixture({ [USER_SETTINGS]: createHooksConfig("Stop", command), ...files });
  await fixture.trust();
  const fireStop = async (env) => (await fixture.fire({ hook_event_name: "Stop" }, { env })).runs[0];
  return { ...fixture, fireStop };
}

/** Starts a private session bus with a notification server. `notifications` receives the arguments of each Notify call. */
export async function startBus(context, { root }, name = "bus") {
  requireProgram(context, "notify-send");
  requireProgram(context, "dbus-daemon");
  const address = `unix:path=${root}/${name}`;
  const env = { DBUS_SESSION_BUS_ADDRESS: address };
  const readLines = (file, args) => {
    const subprocess = execa(file, args, { env, reject: false, buffer: false });
    onTestFinished(() => void subprocess.kill("SIGKILL"));
    return createInterface({ input: subprocess.stdout })[Symbol.asyncIterator]();
  };
  await readLines("dbus-daemon", ["--session", "--nofork", "--print-address", `--address=${address}`]).next();
  const lines = readLines("/usr/bin/python3", [`${import.meta.dirname}/notification-server.py`]);
  expect((await lines.next()).value, "The notification server needs python3-gi").toBe("ready");
  const notifications = [];
  (async () => {
    for await (const line of lines) notifications.push(JSON.parse(line));
  })();
  return { env, notifications };
}

/** Starts a tmux server on a private socket. `env` is that of a process in the first of its two windows. */
export async function startTmux(context, { root, env: baseEnv }, socketPath = `${root}/tmux`) {
  requireProgram(context, "tmux");
  const runTmux = async (...args) =>
    (await execa("tmux", ["-S", socketPath, "-f", "/dev/null", ...args], { env: baseEnv, extendEnv: false })).stdout;
  const pane = await runTmux("new-session", "-dP", "-F#{pane_id}", "-s", "work", "-n", "first", "sleep 600");
  const pid = Number(await runTmux("display", "-p", "#{pid}"));
  onTestFinished(() => void process.kill(pid));
  await runTmux("new-window", "-n", "second", "sleep 600");
  const readFormat = (format) => runTmux("display", "-p", "-t", pane, format);
  return { env: { TMUX: `${socketPath},${pid},0`, TMUX_PANE: pane }, runTmux, readFormat };
}

/** Runs the shell command `command` on a new pty, and returns what that terminal received. */
export async function runOnTerminal(context, fixture, command, env = {}) {
  requireProgram(context, "script");
  const options = { cwd: fixture.project, env: { ...fixture.env, ...env }, extendEnv: false, stripFinalNewline: false };
  return (await execa("script", ["-qc", command, "/dev/null"], options)).stdout;
}

/** Makes ALSA's default device write its samples to a file, and returns a function that reads them. */
export function captureAudio(context, fixture) {
  requireProgram(context, "aplay");
  mkdirSync(fixture.path("~/audio"));
  const outputPath = fixture.path("~/audio/output.raw");
  fixture.write({ "~/.asoundrc": `pcm.!default { type file; slave.pcm null; file "${outputPath}"; format raw }` });
  return () => (existsSync(outputPath) ? fixture.read(outputPath) : "");
}

/** Returns an 8-bit mono WAV file whose samples are the bytes of `text`. */
export function createWav(text) {
  const header = Buffer.from(
    "RIFF....WAVEfmt \x10\0\0\0\x01\0\x01\0\x40\x1f\0\0\x40\x1f\0\0\x01\0\x08\0data....",
    "latin1",
  );
  header.writeUInt32LE(36 + text.length, 4);
  header.writeUInt32LE(text.length, 40);
  return Buffer.concat([header, Buffer.from(text)]);
}
