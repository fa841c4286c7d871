import { execFileSync } from "node:child_process";
import { resolvePackagePath } from "../../system/package.ts";
import { type Fixture, type Metric, measureInterleaved, withFixture } from "../measure.ts";

const REPORT_COUNT = 1000;
const PLUGIN_COUNT = 10;
const FILES_PER_PLUGIN = 100;
const EVENTS = ["PreToolUse", "PostToolUse", "SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"];
const FORMATS = { text: [], JSON: ["--json"], HTML: ["--out", "fleet.html"] };

/** Merges copies of a real report of 60 hooks, which differ in their machine and in one plugin's version. */
export default function benchmarkMerge(): Promise<Metric[]> {
  return withFixture(async (fixture) => {
    const { project, env, writeFile } = fixture;
    const runCli = (...args: string[]): string =>
      execFileSync(process.execPath, [resolvePackagePath("dist/hookcell.cjs"), ...args], {
        cwd: project,
        env,
        encoding: "utf8",
        input: "",
        maxBuffer: 2 ** 28,
      });
    const pluginFlags = Array.from({ length: PLUGIN_COUNT }, (_, index) => [
      "--plugin",
      writePlugin(fixture, index),
    ]).flat();
    runCli("trust", "--all", "--yes", "--no-trial", ...pluginFlags);
    for (const event of EVENTS) runCli("fire", event, ...pluginFlags);
    const text = runCli("report", "--json", "--no-boundaries", ...pluginFlags);
    for (let index = 0; index < REPORT_COUNT; index++)
      writeFile(
        `reports/${index}.json`,
        text.replace(/"machine": "[^,]*/, `"machine": "laptop-${index}`).replace('"1.0.0"', `"1.0.${index % 20}"`),
      );
    if (JSON.parse(runCli("report", "--merge", "reports", "--json")).machines.length !== REPORT_COUNT)
      throw new Error(`Expected the merged report to have ${REPORT_COUNT} machines.`);

    const candidates = Object.entries(FORMATS).map(([name, flags]) => [
      name,
      () => runCli("report", "--merge", "reports", ...flags),
    ]);
    const timings = await measureInterleaved<string>(Object.fromEntries(candidates), { rounds: 3, warmUp: 0 });
    return Object.entries(timings).map(([format, { p50 }]) => ({
      name: `report --merge, ${REPORT_COUNT} reports, ${format}`,
      value: p50,
      unit: "ms",
      atMost: 10_000,
      detail: `${Math.round(text.length / 1024)} KiB each`,
    }));
  });
}

/** Returns the plugin's directory. */
function writePlugin({ writeFile }: Fixture, index: number): string {
  const root = `plugins/plugin-${index}`;
  const command = 'sh "${CLAUDE_PLUGIN_ROOT}/run.sh"';
  const groupsByEvent = EVENTS.map((event) => [event, [{ hooks: [{ type: "command", command }] }]]);
  writeFile(`${root}/.claude-plugin/plugin.json`, { name: `plugin-${index}`, version: "1.0.0" });
  writeFile(`${root}/hooks/hooks.json`, { hooks: Object.fromEntries(groupsByEvent) });
  writeFile(`${root}/run.sh`, "cat > /dev/null\n");
  for (let fileIndex = 0; fileIndex < FILES_PER_PLUGIN; fileIndex++)
    writeFile(`${root}/lib/module-${fileIndex}.sh`, `# ${root} ${fileIndex}\n`);
  return root;
}
