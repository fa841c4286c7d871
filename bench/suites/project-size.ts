import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openHooks } from "../../engine/index.ts";
import { resolvePackagePath } from "../../system/package.ts";
import { type Fixture, formatTiming, type Metric, measureInterleaved, withFixture } from "../measure.ts";

const CLI = resolvePackagePath("dist/hookcell.cjs");
const [PACKAGE_COUNT, DIRECTORIES_PER_PACKAGE, FILES_PER_DIRECTORY] = [2000, 10, 10];
const COMMAND = `read -r payload; echo '{"decision":"block","reason":"refused"}'`;

/** Compares an event in a project of 200,000 files, in 20,000 directories, with one in an empty project. */
export default function benchmarkProjectSize(): Promise<Metric[]> {
  return withFixture((empty) =>
    withFixture(async (large) => {
      populateProject(large);
      for (const fixture of [empty, large]) {
        fixture.writeFile(".env", "KEY=fake");
        fixture.writeFile(".hookcell/hooks.json", { hooks: { PreToolUse: [{ hooks: [{ command: COMMAND }] }] } });
        runCli(fixture, ["trust", "--all", "--yes"]);
      }
      return [await measureOneShot(empty, large), ...(await measureSession(empty, large))];
    }),
  );
}

/** Half of the packages are dependencies, each with a key as a test fixture. */
function populateProject({ project, writeFile }: Fixture): void {
  for (let index = 0; index < PACKAGE_COUNT; index++) {
    const packagePath = `${index % 2 ? "node_modules" : "packages"}/package-${index}`;
    for (let directory = 0; directory < DIRECTORIES_PER_PACKAGE; directory++) {
      const path = join(project, packagePath, directory === 0 ? "" : `module-${directory}`);
      mkdirSync(path, { recursive: true });
      for (let file = 0; file < FILES_PER_DIRECTORY; file++) writeFileSync(join(path, `component-${file}.js`), "");
    }
    if (index % 2) writeFile(`${packagePath}/test.key`, "fake");
    else if (index % 400 === 0) writeFile(`${packagePath}/.env`, "KEY=fake");
  }
}

async function measureOneShot(empty: Fixture, large: Fixture): Promise<Metric> {
  const fireEvent = (fixture: Fixture) => () => {
    const stdout = runCli(fixture, ["fire", "PreToolUse", "--json"], JSON.stringify(createPayload(fixture)));
    if (!stdout.includes('"refused"')) throw new Error(`Expected the hook's refusal, got: ${stdout}`);
  };
  const timings = await measureInterleaved({ empty: fireEvent(empty), large: fireEvent(large) }, { rounds: 7 });
  return {
    name: "hookcell fire: 200,000 files, more than none",
    value: timings.large.p50 - timings.empty.p50,
    unit: "ms",
    atMost: 1000,
    detail: formatTiming(timings.large),
  };
}

async function measureSession(empty: Fixture, large: Fixture): Promise<Metric[]> {
  await using sessions = new AsyncDisposableStack();
  const openSession = (fixture: Fixture): (() => Promise<void>) => {
    const hooks = sessions.adopt(openHooks({ cwd: fixture.project, env: fixture.env }), async (hooks) => {
      await hooks.close();
    });
    return async () => {
      const { reason } = await hooks.fire(createPayload(fixture));
      if (reason !== "refused") throw new Error(`Expected the hook's refusal, got: ${reason}`);
    };
  };
  const candidates = { empty: openSession(empty), large: openSession(large) };
  const first = await measureInterleaved(candidates, { rounds: 1, warmUp: 0 });
  const warm = await measureInterleaved(candidates, { rounds: 60, gapMs: 150 });
  return [
    {
      name: "First event: 200,000 files, more than none",
      value: first.large.p50 - first.empty.p50,
      unit: "ms",
      atMost: 1000,
    },
    {
      name: "Warm event: 200,000 files, relative to none",
      value: warm.large.p50 / warm.empty.p50,
      unit: "x",
      atMost: 1.2,
      detail: `${formatTiming(warm.large)} against ${formatTiming(warm.empty)}`,
    },
  ];
}

function createPayload({ project }: Fixture): object {
  return {
    hook_event_name: "PreToolUse",
    session_id: "s",
    cwd: project,
    tool_name: "Bash",
    tool_input: { command: "ls" },
  };
}

function runCli({ project, env }: Fixture, args: string[], input = ""): string {
  return spawnSync(process.execPath, [CLI, ...args], { cwd: project, env, input, encoding: "utf8" }).stdout;
}
