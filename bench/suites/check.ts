import { spawnSync } from "node:child_process";
import { resolvePackagePath } from "../../system/package.ts";
import { type Fixture, type Metric, measureInterleaved, withFixture } from "../measure.ts";

const HOOK_COUNT = 1000;
const MATCHERS = ["Bash", "Edit|Write", "Read", "Glob|Grep"];

/** Maps a hook's index to its script path, without the extension. */
const LAYOUTS: Record<string, (index: number) => string> = {
  "one script": () => "hooks/guard",
  "a script each, in one directory": (index) => `hooks/guard${index}`,
  "a directory each": (index) => `hooks/${index}/guard`,
};

export default async function benchmarkCheck(): Promise<Metric[]> {
  const metrics: Metric[] = [];
  for (const [name, getScriptPath] of Object.entries(LAYOUTS))
    metrics.push(...(await withFixture((fixture) => measureLayout(fixture, name, getScriptPath))));
  return metrics;
}

async function measureLayout(
  { project, env, writeFile }: Fixture,
  name: string,
  getScriptPath: (index: number) => string,
): Promise<Metric[]> {
  const groups = Array.from({ length: HOOK_COUNT }, (_, index) => {
    const [runner, extension, renderGuard] =
      index % 2 === 0 ? ["sh", "sh", renderShellGuard] : ["python3", "py", renderPythonGuard];
    const script = `${getScriptPath(index)}.${extension}`;
    writeFile(script, renderGuard(index));
    // Every tenth hook has a timeout that triggers a warning.
    const timeout = index % 10 === 0 ? 5000 : 5;
    return {
      matcher: index % 5 === 0 ? `mcp__server${index}__.*` : MATCHERS[index % MATCHERS.length],
      hooks: [{ type: "command", command: `${runner} "$CLAUDE_PROJECT_DIR"/${script} ${index}`, timeout }],
    };
  });
  writeFile(".claude/settings.json", JSON.stringify({ hooks: { PreToolUse: groups } }, null, 2));

  const runCli = (...args: string[]): string => {
    const options = { cwd: project, env, encoding: "utf8", maxBuffer: 2 ** 28 } as const;
    const { status, stdout, stderr } = spawnSync(
      process.execPath,
      [resolvePackagePath("dist/hookcell.cjs"), ...args],
      options,
    );
    if (status !== 0) throw new Error(stderr || stdout);
    return stdout;
  };
  if (!runCli("check").includes(`${HOOK_COUNT} hooks in 1 file: 0 errors, ${HOOK_COUNT / 10} warnings`))
    throw new Error(`Expected check to report ${HOOK_COUNT} hooks and ${HOOK_COUNT / 10} warnings.`);
  if (JSON.parse(runCli("list", "--json")).hooks.length !== HOOK_COUNT)
    throw new Error(`Expected list to print ${HOOK_COUNT} hooks.`);

  const rounds = { rounds: 5, warmUp: 0 };
  const before = await measureInterleaved({ check: () => runCli("check"), list: () => runCli("list") }, rounds);
  runCli("trust", "--all", "--yes");
  const after = await measureInterleaved({ "list, approved": () => runCli("list") }, rounds);
  return Object.entries({ ...before, ...after }).map(([command, { p50 }]) => ({
    name: `${command}: 1,000 hooks, ${name}`,
    value: p50,
    unit: "ms",
    atMost: 1000,
  }));
}

function renderShellGuard(index: number): string {
  return `#!/bin/sh
# Refuses one kind of command.
command=$(jq -r '.tool_input.command // empty')
branch=$(git rev-parse --abbrev-ref HEAD)
case $command in
  *"forbidden-${index}"*) echo "Not on $branch." >&2; exit 2 ;;
esac
`;
}

function renderPythonGuard(index: number): string {
  return `import json, os, re, sys

payload = json.load(sys.stdin)
level = os.environ.get("GUARD_LEVEL", "strict")
if level == "strict" and re.search(r"forbidden-${index}\\b", str(payload["tool_input"])):
    print("That is not allowed here.", file=sys.stderr)
    sys.exit(2)
`;
}
