import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { execa } from "execa";

/** V8 caches only the functions that have run, so this runs a command of each bundle and saves its cache at exit. */
export async function writeCodeCache(): Promise<void> {
  const home = mkdtempSync(join(tmpdir(), "hookcell-build-"));
  const project = join(home, "app");
  const bin = resolve("dist/hookcell.cjs");
  mkdirSync(join(project, ".hookcell"), { recursive: true });
  writeFileSync(join(project, ".hookcell/guard.sh"), `echo '{"decision":"block","reason":"no"}'`);
  const hooks = [{ type: "command", command: 'sh "$CLAUDE_PROJECT_DIR"/.hookcell/guard.sh' }];
  writeFileSync(
    join(project, ".hookcell/hooks.json"),
    JSON.stringify({ hooks: { PreToolUse: [{ matcher: "Bash", hooks }] } }),
  );

  const saveCacheScript = `const { script, cache } = require(process.argv[1]);
    process.on("exit", () => require("fs").writeFileSync(cache, script.createCachedData()));`;
  const input = JSON.stringify({ hook_event_name: "PreToolUse", cwd: project, tool_name: "Bash", tool_input: {} });
  // `reject: false`: if the sandbox or SQLite is unavailable, the only effect is a smaller cache.
  const runIsolated = execa({
    cwd: project,
    env: { HOME: home },
    extendEnv: false,
    reject: false,
    timeout: 20_000,
    input,
  });
  await runIsolated(process.execPath, ["-e", saveCacheScript, bin, "trust", "--all", "--yes"]);
  await runIsolated(process.execPath, ["-e", saveCacheScript, bin, "fire", "--json"]);
  rmSync(home, { recursive: true, force: true });
}
