// Node and the kernel take several milliseconds to end a process. This file finds its exit code before that starts.
delete require.cache[__filename];

const { emit, reallyExit } = process;
let hasWorkers = false;
require("node:diagnostics_channel").subscribe("worker_threads", () => {
  hasWorkers = true;
});

/** Whether the shutdown can have no effect, and ends with `code`. Call from the first listener of the `exit` event. */
module.exports = function isExitFinal(code) {
  // Node prints an uncaught error after the event. Before Node 26, an unsettled top-level await changes the code then.
  if ((code !== 0 && code !== 2) || !(process.mainModule || Number.parseInt(process.versions.node, 10) >= 26))
    return false;
  // Libraries such as signal-exit wrap these functions, to clean up after the last listener.
  if (process.listenerCount("exit") > 1 || process.emit !== emit || process.reallyExit !== reallyExit) return false;
  const hasNativeState =
    process.moduleLoadList.includes("NativeModule sqlite") ||
    Object.keys(require.cache).some((path) => path.endsWith(".node"));
  const hasPendingWork = process.getActiveResourcesInfo().some((name) => /^FSReq|Server/.test(name));
  return !(hasWorkers || hasNativeState || hasPendingWork);
};
