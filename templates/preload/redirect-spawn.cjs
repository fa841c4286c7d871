// Makes node:child_process start templates/standby/client.pl in place of each program that has a standby.
const { ChildProcess } = require("node:child_process");
const { basename } = require("node:path");

delete require.cache[__filename];
const { HOOKCELL_STANDBY_PROGRAMS: programList, HOOKCELL_STANDBY_CHANNELS: channels, PATH: searchPath } = process.env;
const programs = programList.split("\n");
for (const name of ["HOOKCELL_STANDBY_PROGRAMS", "HOOKCELL_STANDBY_CHANNELS", "PERL_BADLANG"]) delete process.env[name];

/** `options` is the normalized form that Node passes to its bindings. */
function redirectSpawn(options) {
  const { file, args, envPairs } = options;
  const hasSamePath = envPairs?.includes(`PATH=${searchPath}`);
  if (!programs.includes(file) || args?.[0] !== file || !hasSamePath) return options;
  return {
    ...options,
    file: `/run/hookcell/standby-bin/${basename(file)}`,
    envPairs: [
      ...envPairs,
      `HOOKCELL_STANDBY_PROGRAM=${file}`,
      `HOOKCELL_STANDBY_CHANNELS=${channels}`,
      "PERL_BADLANG=0",
    ],
  };
}

const { spawn } = ChildProcess.prototype;
ChildProcess.prototype.spawn = function (options) {
  const result = spawn.call(this, redirectSpawn(options));
  this.spawnfile = options.file;
  return result;
};

// Every synchronous function calls this binding, however the hook imported the function.
const binding = process.binding("spawn_sync");
const spawnSync = binding.spawn;
binding.spawn = (options) => spawnSync(redirectSpawn(options));
