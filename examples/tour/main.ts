// `npm start`: demonstrates hookcell on an example project, with a temporary HOME that is deleted afterwards.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import runGoalDemo from "./goal.ts";
import runTurnDemo from "./turn.ts";

const resolveTourPath = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const home = realpathSync(mkdtempSync(join(tmpdir(), "hookcell-tour-")));
const project = join(home, "app");
const env = { HOME: home, PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, DEMO_TOKEN: "fake-token" };

/**
 * Prints and runs `hookcell ARGS`, then prints the lines that pass `lineFilter`. Throws unless stdout matches
 * `expected`.
 */
function runHookcell(args: string[], expected: RegExp, lineFilter: (line: string) => boolean = () => true): void {
  console.log(`$ hookcell ${args.map((word) => (word.includes(" ") ? `'${word}'` : word)).join(" ")}`);
  const { stdout, stderr } = spawnSync(process.execPath, [resolveTourPath("../../dist/hookcell.cjs"), ...args], {
    cwd: project,
    env,
    encoding: "utf8",
  });
  console.log(`${stdout}${stderr}`.replaceAll(home, "~").trimEnd().split("\n").filter(lineFilter).join("\n"));
  if (!expected.test(stdout))
    throw new Error(`Expected stdout to match ${expected}. To diagnose, run: node dist/hookcell.cjs doctor`);
}

function printHeading(title: string): void {
  console.log(`\n# ${title}`);
}

try {
  cpSync(resolveTourPath("project/hooks"), join(project, "hooks"), { recursive: true });
  cpSync(resolveTourPath("project/settings.json"), join(project, ".claude/settings.json"));
  mkdirSync(join(home, ".ssh"));
  writeFileSync(join(home, ".ssh/id_demo"), "fake-key");

  printHeading("An ordinary Claude Code project has three hooks. None runs until its content is approved.");
  runHookcell(["list"], /3 of 3 await review/);
  runHookcell(["trust", "--all", "--yes"], /Approved/, (line) => line.startsWith("Approved"));

  printHeading("A guard blocks a dangerous command.");
  runHookcell(["fire", "PreToolUse", "--command", "rm -rf ~"], /^block: Recursive/);

  printHeading("A hook adds context.");
  runHookcell(["fire", "UserPromptSubmit"], /context: This project has 3 hooks/);

  printHeading("A hook tries to read a fake SSH key and a fake token. Unsandboxed, as the agents run it:");
  console.log(spawnSync("sh", ["hooks/read-secrets.sh"], { cwd: project, env, encoding: "utf8" }).stdout.trim());
  printHeading("And in its sandbox:");
  runHookcell(["fire", "Notification"], /\(not found\).*\(not set\)/);

  printHeading("One turn of the agent host triggers a hook and an extension. The model is scripted.");
  await runTurnDemo({ project, env });

  printHeading("A goal starts turns until its check passes. The model is scripted.");
  await runGoalDemo({ project, env });
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
} finally {
  rmSync(home, { recursive: true, force: true });
}
