import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { insertLogRecords, type LogRecord } from "../../hooks/log/insert.ts";
import { getLogPath, openLog } from "../../hooks/log/tables.ts";
import { resolvePackagePath } from "../../system/package.ts";
import { type Fixture, type Metric, measureInterleaved, withFixture } from "../measure.ts";

/** The arguments and stdin of a Node process, and a substring expected in its stdout. */
interface Job {
  args: string[];
  input?: string;
  expectedOutput: string;
}

interface Dimension {
  /** Large enough for the workload to be measurable against Node's startup time. */
  baseSize: number;
  prepare(fixture: Fixture, size: number): Job;
}

const CLI = resolvePackagePath("dist/hookcell.cjs");
const GUARD = "grep -q forbidden && { echo refused >&2; exit 2; }; exit 0\n";
const createArray = <T>(length: number, createItem: (index: number) => T): T[] =>
  Array.from({ length }, (_, index) => createItem(index));

const DIMENSIONS: Record<string, Dimension> = {
  "hooks that run": { baseSize: 10, prepare: (fixture, size) => createHookDirectories(fixture, size, size) },
  "hooks, of which one runs": { baseSize: 100, prepare: (fixture, size) => createHookDirectories(fixture, size, 1) },
  "MB of payload": {
    baseSize: 5,
    prepare(fixture, size) {
      const { args, expectedOutput } = createHookDirectories(fixture, 1, 1);
      return {
        args,
        expectedOutput,
        input: createPayload(fixture, `${"A line, é.\n".repeat((size * 1e6) / 13)}forbidden`),
      };
    },
  },
  "plugin files": {
    baseSize: 1000,
    prepare(fixture, size) {
      createArray(size, (index) =>
        fixture.writeFile(`../kit/lib/${index % 50}/${index}.js`, `exports.n = ${index};\n`.repeat(50)),
      );
      fixture.writeFile("../kit/guard.sh", GUARD);
      fixture.writeFile("../kit/hooks/hooks.json", createConfig([["Bash", "sh ${CLAUDE_PLUGIN_ROOT}/guard.sh"]]));
      fixture.writeFile("../.config/hookcell/config.toml", 'plugins = ["~/kit"]');
      return approveHooks(fixture);
    },
  },
  "steps of history": {
    baseSize: 200,
    prepare(fixture, size) {
      const host = fixture.writeFile("host.mjs", HOST);
      runJob(fixture, { args: [host, String(size)], expectedOutput: "completed completed" });
      return { args: [host, "10"], expectedOutput: "completed completed" };
    },
  },
  "logged runs": {
    baseSize: 20_000,
    prepare({ env, project }, size) {
      const database = openLog(getLogPath(resolveUserDirectories(env)), { skipFsync: true });
      database.transaction(() =>
        insertLogRecords(
          database,
          createArray(size, (index) => createRecord(project, index)),
        ),
      )();
      database.close();
      return { args: [CLI, "log", "--stats", "--json"], expectedOutput: `"runs":${size / 20},` };
    },
  },
};

export default async function benchmarkScale(): Promise<Metric[]> {
  const metrics: Metric[] = [];
  for (const [name, dimension] of Object.entries(DIMENSIONS))
    metrics.push(
      ...(await withFixture((smallFixture) =>
        withFixture((largeFixture) => compareSizes(name, dimension, smallFixture, largeFixture)),
      )),
    );
  return metrics;
}

async function compareSizes(
  name: string,
  { baseSize, prepare }: Dimension,
  smallFixture: Fixture,
  largeFixture: Fixture,
): Promise<Metric[]> {
  const [small, large] = [prepare(smallFixture, baseSize), prepare(largeFixture, baseSize * 10)];
  const time = await measureInterleaved(
    { small: () => runJob(smallFixture, small), large: () => runJob(largeFixture, large) },
    { rounds: 3, warmUp: 1 },
  );
  const createRatioMetric = (label: string, unit: string, before: number, after: number): Metric => ({
    name: `${baseSize} ${name}, then ten times: ${label}`,
    value: after / before,
    unit: "x",
    atMost: 10,
    detail: `${before.toFixed(0)} ${unit}, then ${after.toFixed(0)} ${unit}`,
  });
  return [
    createRatioMetric("time", "ms", time.small.p50, time.large.p50),
    createRatioMetric("memory", "MB", readPeakMb(smallFixture), readPeakMb(largeFixture)),
  ];
}

// Saves /proc/self/status at exit: getrusage's peak RSS would include the parent's, from before exec.
const PEAK_RSS_PRELOAD = `const fs = require("node:fs");
process.on("exit", () => fs.writeFileSync(process.env.HOME + "/status", fs.readFileSync("/proc/self/status")));`;

function runJob({ project, env, writeFile }: Fixture, { args, input, expectedOutput }: Job): void {
  const argv = ["--require", writeFile("../peak.cjs", PEAK_RSS_PRELOAD), ...args];
  const { stdout, stderr } = spawnSync(process.execPath, argv, { cwd: project, env, input, maxBuffer: 2 ** 28 });
  if (!stdout.includes(expectedOutput))
    throw new Error(`Expected stdout to contain ${expectedOutput}, got: ${stderr}${stdout.subarray(0, 2000)}`);
}

/** Returns the peak RSS of the fixture's last job, in MB. */
function readPeakMb({ home }: Fixture): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(join(home, "status"), "utf8"))?.[1]) / 1000;
}

/** Creates one directory per hook inside the project, so that every sandbox must write-protect all of them. */
function createHookDirectories(fixture: Fixture, count: number, matchingCount: number): Job {
  const hooks = createArray(count, (index): [string, string] => [
    index < matchingCount ? "Bash" : `Tool${index}`,
    `sh ${fixture.writeFile(`hooks/${index}/guard.sh`, GUARD)}`,
  ]);
  fixture.writeFile(".hookcell/hooks.json", createConfig(hooks));
  return approveHooks(fixture);
}

function approveHooks(fixture: Fixture): Job {
  runJob(fixture, { args: [CLI, "trust", "--all", "--yes"], expectedOutput: "Approved" });
  return {
    args: [CLI, "fire", "--json"],
    input: createPayload(fixture, "forbidden"),
    expectedOutput: '"reason": "refused',
  };
}

function createConfig(hooks: [matcher: string, command: string][]): object {
  return { hooks: { PreToolUse: hooks.map(([matcher, command]) => ({ matcher, hooks: [{ command }] })) } };
}

function createPayload({ project }: Fixture, command: string): string {
  return JSON.stringify({ hook_event_name: "PreToolUse", cwd: project, tool_name: "Bash", tool_input: { command } });
}

/** A program that resumes or starts the project's thread, and runs a turn of `argv[2]` steps. */
const HOST = `import { createSession } from ${JSON.stringify(resolvePackagePath("dist/index.js"))};
import { scriptedModel } from ${JSON.stringify(resolvePackagePath("dist/testing.js"))};
const steps = Number(process.argv[2]);
const model = scriptedModel(({ index }) => (index < steps ? { tool: "look", input: { n: index } } : "Done."));
const session = createSession({ model, limits: { stepsPerTurn: steps + 1, contextWindow: 1e9 } });
const tools = {
  dynamicTools: [{ name: "look", description: "Looks.", inputSchema: { type: "object" } }],
  onDynamicCall: () => "A line of a result of ordinary length. ".repeat(20),
};
const [stored] = session.listThreads();
const thread = await (stored ? session.resumeThread(stored.id, tools) : session.startThread(tools));
console.log((await thread.run("Go.")).status, thread.history().at(-2).outcome);
await session.close();`;

function createRecord(project: string, index: number): LogRecord {
  const id = `hook-${index % 20}`;
  const result = { status: "completed", cause: null, exitCode: 0, durationMs: 2 + (index % 97), stderr: "" } as const;
  return {
    at: Date.now(),
    project,
    session: `session-${index >> 8}`,
    event: "PreToolUse",
    subject: "Bash",
    outcome: "proceed",
    reason: null,
    payload: null,
    runs: [{ id, source: "user", trust: "trusted", file: "hooks.json", command: id, ...result }],
  };
}
