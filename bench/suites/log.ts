import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { insertLogRecords, type LogRecord } from "../../hooks/log/insert.ts";
import { getLogPath, openLog } from "../../hooks/log/tables.ts";
import { RunLog } from "../../hooks/log/writer.ts";
import { DEFAULTS } from "../../policies/policy.ts";
import type { Run } from "../../schemas/verdict.ts";
import { sha256 } from "../../system/hash.ts";
import { resolvePackagePath } from "../../system/package.ts";
import { formatTiming, type Metric, measureInterleaved, withFixture } from "../measure.ts";

const RUN_COUNT = 1_000_000;
const HOOKS = Array.from({ length: 40 }, (_, index) => sha256(String(index)).slice(0, 12));
const TOOLS = ["Bash", "Read", "Edit", "Write", "Grep", "mcp__docs__search"];

const QUERIES: Record<string, string[]> = {
  "the tail": [],
  "failed runs of one hook": ["--status", "failed", "--hook", HOOKS[7] ?? ""],
  "the oldest session": ["--session", "session-0"],
  "a filter with no matches": ["--tool", "Bash", "--session", "none"],
  "rare runs, four weeks back": ["--status", "failed", "--tool", "Grep", "--until", "28d"],
  statistics: ["--stats"],
  "statistics of the last three weeks": ["--stats", "--since", "21d"],
  "statistics of one event, three weeks": ["--stats", "--since", "21d", "--event", "PreToolUse"],
  "statistics of one session": ["--stats", "--session", "session-9"],
};

export default function benchmarkLog(): Promise<Metric[]> {
  return withFixture(async ({ env, project }) => {
    const directories = resolveUserDirectories(env);
    const database = openLog(getLogPath(directories), { skipFsync: true });
    database.pragma("cache_size = -400000");
    database.transaction(() => insertLogRecords(database, generateRecords()))();
    database.close();

    const runCli = (args: string[]): string => {
      const argv = [resolvePackagePath("dist/hookcell.cjs"), "log", ...args];
      const { status, stdout, stderr } = spawnSync(process.execPath, argv, { cwd: project, env, encoding: "utf8" });
      if (status !== 0) throw new Error(stderr);
      return stdout;
    };
    const { hooks }: { hooks: { runs: number }[] } = JSON.parse(runCli(["--stats", "--json"]));
    if (hooks.reduce((sum, { runs }) => sum + runs, 0) !== RUN_COUNT)
      throw new Error(`Expected the statistics to total ${RUN_COUNT} runs.`);
    const queries = await measureInterleaved(
      Object.fromEntries(Object.entries(QUERIES).map(([name, args]) => [name, () => runCli(args)])),
      { rounds: 7, warmUp: 1 },
    );

    const records = generateRecords();
    const { write } = await measureInterleaved(
      {
        write() {
          const writer = new RunLog(directories, () => DEFAULTS);
          const { value: record } = records.next();
          if (record && "runs" in record) writer.recordEvent(record);
          writer.close();
          if (writer.errorMessage) throw new Error(writer.errorMessage);
        },
      },
      { rounds: 100 },
    );

    return [
      ...Object.entries(queries).map(
        ([name, timing]): Metric => ({ name: `a million runs: ${name}`, value: timing.p50, unit: "ms", atMost: 300 }),
      ),
      {
        name: "open the full log, add an event, prune, close",
        value: write.p50,
        unit: "ms",
        detail: formatTiming(write),
      },
      { name: "size of the log", value: statSync(getLogPath(directories)).size / 1e6, unit: "MB" },
    ];
  });
}

/** Two runs per event, over 29 days, 2,000 sessions and 12 projects. One run in 50 fails and one in 50 blocks. */
function* generateRecords(): Generator<LogRecord, undefined> {
  let seed = 1;
  const getRandomInteger = (bound: number): number => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % bound;
  };
  const createRun = (): Run => {
    const id = HOOKS[Math.min(getRandomInteger(HOOKS.length), getRandomInteger(HOOKS.length))] ?? "";
    const status = (["failed", "blocked"] as const)[getRandomInteger(50)] ?? "completed";
    return {
      id,
      source: "user",
      trust: "trusted",
      file: "/home/user/.config/hookcell/hooks.json",
      command: `python3 ~/.config/hookcell/hooks/${id}.py`,
      status,
      cause: status === "failed" ? "exit" : null,
      exitCode: { failed: 1, blocked: 2, completed: 0 }[status],
      durationMs: (20 + getRandomInteger(300) * (getRandomInteger(20) === 0 ? 30 : 1)) / 10,
      stderr: status === "completed" ? "" : "Traceback (most recent call last):\n".repeat(4),
    };
  };
  const span = 29 * 86_400_000;
  const start = Date.now() - span;
  for (let count = 0; count < RUN_COUNT; count += 2) {
    const session = Math.floor(count / 500);
    const runs = [createRun(), createRun()];
    const blocked = runs.some(({ status }) => status === "blocked");
    yield {
      at: start + Math.floor((span * count) / RUN_COUNT),
      project: `/home/user/project-${session % 12}`,
      session: `session-${session}`,
      event: getRandomInteger(3) === 0 ? "PostToolUse" : "PreToolUse",
      subject: TOOLS[getRandomInteger(TOOLS.length)] ?? "",
      outcome: blocked ? "block" : "proceed",
      reason: blocked ? "That command is not allowed here." : null,
      payload: null,
      runs,
    };
  }
}
