import { spawnSync } from "node:child_process";
import { openHooks } from "../../engine/index.ts";
import { resolvePackagePath } from "../../system/package.ts";
import { type Fixture, formatTiming, type Metric, measureInterleaved, withFixture } from "../measure.ts";

export default async function benchmarkFire(): Promise<Metric[]> {
  return [...(await withFixture(measureColdStart)), await withFixture(measureUnmatchedDispatch)];
}

const createPayload = (cwd: string, tool_name: string) => ({
  hook_event_name: "PreToolUse",
  cwd,
  tool_name,
  tool_input: { command: "ls" },
});

async function measureColdStart({ project, env, writeFile }: Fixture): Promise<Metric[]> {
  writeFile(".claude/settings.json", { hooks: { PreToolUse: [{ hooks: [{ type: "command", command: "true" }] }] } });
  const input = JSON.stringify(createPayload(project, "Bash"));
  const runNode = (...args: string[]): string => {
    const { status, stdout, stderr } = spawnSync(process.execPath, args, {
      cwd: project,
      env,
      input,
      encoding: "utf8",
    });
    if (status !== 0) throw new Error(stderr);
    return stdout;
  };
  const cli = resolvePackagePath("dist/hookcell.cjs");
  runNode(cli, "trust", "--all", "--yes");
  if (JSON.parse(runNode(cli, "fire", "--json")).runs[0].status !== "completed")
    throw new Error('Expected the run status to be "completed".');

  const times = await measureInterleaved(
    { node: () => runNode("-e", "0"), fire: () => runNode(cli, "fire", "--json") },
    { rounds: 40 },
  );
  const detail = `${formatTiming(times.fire)}; node ${formatTiming(times.node)}`;
  return [
    {
      name: "cold `hookcell fire`, one `true` hook, over `node -e 0`",
      value: times.fire.p50 / times.node.p50,
      unit: "x",
      atMost: 3.5,
      detail,
    },
  ];
}

async function measureUnmatchedDispatch({ project, env, writeFile }: Fixture): Promise<Metric> {
  const groups = Array.from({ length: 1000 }, (_, index) => ({
    matcher: index % 4 === 0 ? `mcp__server${index}__.*` : `Tool${index}|Other${index}`,
    hooks: [{ type: "command", command: `echo ${index}` }],
  }));
  writeFile(".claude/settings.json", { hooks: { PreToolUse: groups } });
  const hooks = openHooks({ cwd: project, env });
  const payloads = ["Bash", "Read", "Edit", "mcp__docs__search"].map((tool) => createPayload(project, tool));
  let callCount = 0;
  const { dispatch } = await measureInterleaved(
    { dispatch: () => hooks.fire(payloads[callCount++ % payloads.length]) },
    { rounds: 20_000, warmUp: 200 },
  );
  await hooks.close();
  return {
    name: "library dispatch that matches none of 1,000 hooks",
    value: dispatch.p50 * 1000,
    unit: "µs",
    atMost: 50,
    detail: `p99 ${(dispatch.p99 * 1000).toFixed(0)} µs`,
  };
}
