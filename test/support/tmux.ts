import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished } from "vitest";

/** Runs the shell command `command` in an 80-column pane of a private tmux server. */
export async function startInTmux(fixture, command) {
  const runTmux = (...tmuxArgs) =>
    execa("tmux", ["-u", "-S", join(fixture.root, "tmux.sock"), ...tmuxArgs], {
      cwd: fixture.project,
      env: fixture.env,
      extendEnv: false,
    });
  await runTmux("new-session", "-d", "-x", "80", "-y", "40", `${command}; echo "exit $?"; read line`);
  onTestFinished(() => runTmux("kill-server").then(() => {}));
  const readScreen = async () => (await runTmux("capture-pane", "-p", "-S", "-")).stdout.trimEnd();
  return {
    readScreen,
    sendKeys: (...keys) => runTmux("send-keys", ...keys),
    waitFor: (pattern) => expect.poll(readScreen, { timeout: 180_000, interval: 100 }).toMatch(pattern),
  };
}
