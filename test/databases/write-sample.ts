// Writes one database of each kind through hookcell, and copies them to OUTPUT_DIRECTORY.
// Run in the repository root, after a build:
//   bwrap --dev-bind / / --tmpfs /home node test/databases/write-sample.ts OUTPUT_DIRECTORY
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execaSync } from "execa";
import { createSession } from "../../engine/host/index.ts";
import { scriptedModel } from "../../engine/testing/index.ts";
import { goal } from "../../extensions/goal/index.ts";
import { queue } from "../../extensions/queue/index.ts";
import { skills } from "../../extensions/skills/index.ts";
import { resolvePackagePath } from "../../system/package.ts";
import { DATABASES, HOME_FILES, LOAD_SKILL } from "./sample.ts";

const [home, cwd] = ["/home/sample", "/home/sample/app"];
const env = { HOME: home, PATH: "/usr/bin:/bin" };
mkdirSync(home);
for (const [name, text] of Object.entries({ ...HOME_FILES, "app/.git/HEAD": "" })) {
  mkdirSync(dirname(join(home, name)), { recursive: true });
  writeFileSync(join(home, name), text);
}

const runCli = (args, input = "") =>
  execaSync(process.execPath, [resolvePackagePath("dist/hookcell.cjs"), ...args], {
    cwd,
    env,
    input,
    extendEnv: false,
    reject: false,
  });
runCli(["trust", "--all", "--yes"]);
runCli(["disable", JSON.parse(runCli(["list", "--json"]).stdout).hooks.at(-1).id]);
runCli(["fire"], JSON.stringify({ hook_event_name: "SubagentStop", session_id: "one", cwd }));

let onLastRequest;
const lastRequestStarted = new Promise((resolve) => {
  onLastRequest = resolve;
});
const script = [
  LOAD_SKILL,
  { tool: "Bash", input: { command: "echo forbidden" } },
  "Done.",
  () => new Promise(onLastRequest),
];
const session = createSession({
  model: scriptedModel(script),
  cwd,
  env,
  extensions: [queue, goal, skills],
  approve: () => true,
});
const thread = await session.startThread();
await thread.command("/skills trust");
await thread.run("Review it.");
await thread.send("Go on.");
await lastRequestStarted;
await thread.send("And then this.");
session.api(goal).start(thread.id, { objective: "Ship it.", tokenBudget: 5000, status: "paused" });
await session.close({ graceMs: 0 });

for (const name of [...DATABASES, "code"])
  cpSync(join(home, ".local/state/hookcell", name), join(process.argv[2], name), { recursive: true });
