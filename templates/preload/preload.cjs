// Preloads the hook's built-in modules, then blocks on the start barrier (descriptor 3) before the script is read.
const { existsSync, fstatSync, readSync, writeSync } = require("node:fs");

// Worker threads load this file again.
if (process.env.HOOKCELL_PRELOAD !== undefined) {
  const [, ...moduleNames] = process.env.HOOKCELL_PRELOAD.split("\n");
  const isStandby = process.env.HOOKCELL_STANDBY !== undefined;
  delete process.env.HOOKCELL_PRELOAD;
  delete process.env.HOOKCELL_STANDBY;
  delete process.env.NODE_OPTIONS;
  delete require.cache[__filename];
  for (const name of ["net", ...moduleNames]) require(`node:${name}`);

  if (process.env.HOOKCELL_STANDBY_PROGRAMS) require("./redirect-spawn.cjs");
  const takeover = isStandby && require("./takeover.cjs");
  const isExitFinal = require("./exit.cjs");
  const barrierInode = fstatSync(3).ino;

  // Accessing process.stdout would make it non-blocking, so warm up the console code on a dummy stream.
  const sink = new (require("node:stream").Writable)({ write: (_chunk, _encoding, done) => done() });
  new console.Console(sink).log("%s", "", {});
  new (require("node:net").Socket)().setEncoding("utf8");

  const { execPath } = process;
  const preloadedCount = process.moduleLoadList.length;
  process.on("exit", (code) => {
    // hookcell observes these calls, and learns from them what to preload and which interpreter to compile for.
    const loadedNames = process.moduleLoadList
      .slice(preloadedCount)
      .flatMap((entry) => /^NativeModule (?!internal\/)(.*)/.exec(entry)?.[1] ?? []);
    for (const name of process.mainModule || process._eval || isStandby ? loadedNames : [...loadedNames, "es-module"])
      existsSync(`/run/hookcell/report/module/${name}`);
    existsSync(`/run/hookcell/report/interpreter${execPath}`);
    try {
      // The hook may have closed or reused the descriptor.
      if (!isExitFinal(code) || fstatSync(3).ino !== barrierInode) return;
      if (takeover) takeover.exitEarly(code);
      else writeSync(3, Buffer.of(code));
    } catch {
      // The process's parent reports the code instead.
    }
  });

  if (takeover) takeover.waitForRequest();
  else {
    writeSync(3, "\n");
    if (readSync(3, Buffer.alloc(1)) === 0) process.kill(process.pid, "SIGKILL");
  }
}
