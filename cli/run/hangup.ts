/** Ignores terminal write errors and defers SIGHUP until exit, so that the thread closes cleanly after a hangup. */
export function handleTerminalHangup(): void {
  const terminals = [process.stdout, process.stderr].filter(({ isTTY }) => isTTY);
  if (terminals.length === 0) return;
  for (const stream of terminals) stream.on("error", () => {});
  // Use `on`, not `once`: the shell and the kernel may each send SIGHUP.
  process.on("SIGHUP", () => process.once("exit", exitWithSighup));
}

/** Terminates by SIGHUP, because Node aborts on a normal exit if it cannot restore the terminal mode. */
function exitWithSighup(): void {
  process.removeAllListeners("SIGHUP").kill(process.pid, "SIGHUP");
}
