import { spawn } from "node:child_process";
import { once } from "node:events";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { openHooks } from "../../engine/index.ts";
import {
  type Fixture,
  formatTiming,
  type Metric,
  measureInterleaved,
  repeatSequentially,
  withFixture,
} from "../measure.ts";

/** The same guard in each language: parses the payload and blocks a matching command. */
const GUARDS = {
  Python: {
    run: "python3",
    file: "guard.py",
    code: `import json, re, sys
command = json.load(sys.stdin)["tool_input"]["command"]
if re.search(r"\\brm\\s+-rf", command):
    print(json.dumps({"decision": "block", "reason": "refused"}))
`,
  },
  "Node (CommonJS)": {
    run: "node",
    file: "guard.cjs",
    code: `const { command } = JSON.parse(require("node:fs").readFileSync(0, "utf8")).tool_input;
if (/\\brm\\s+-rf/.test(command)) console.log(JSON.stringify({ decision: "block", reason: "refused" }));
`,
  },
  "Node (ES module)": {
    run: "node",
    file: "guard.mjs",
    code: `import { text } from "node:stream/consumers";
const { command } = JSON.parse(await text(process.stdin)).tool_input;
if (/\\brm\\s+-rf/.test(command)) console.log(JSON.stringify({ decision: "block", reason: "refused" }));
`,
  },
  Shell: {
    run: "sh",
    file: "guard.sh",
    code: `read -r payload; case $payload in *"rm -rf"*) echo '{"decision":"block","reason":"refused"}';; esac\n`,
  },
};

export default async function benchmarkLibrary(): Promise<Metric[]> {
  const metrics: Metric[] = [];
  await SandboxManager.initialize({
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
  });
  try {
    for (const [name, guard] of Object.entries(GUARDS))
      metrics.push(...(await withFixture((fixture) => compareRunners(name, guard, fixture))));
  } finally {
    await SandboxManager.reset();
  }
  return metrics;
}

async function compareRunners(
  name: string,
  { run, file, code }: (typeof GUARDS)["Shell"],
  { project, env, writeFile }: Fixture,
): Promise<Metric[]> {
  const command = `${run} ${writeFile(`hooks/${file}`, code)}`;
  const config = writeFile("hooks.json", {
    hooks: { PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command }] }] },
  });
  const payload = {
    hook_event_name: "PreToolUse",
    cwd: project,
    tool_name: "Bash",
    tool_input: { command: "rm -rf build" },
  };
  const hooks = openHooks({ cwd: project, env, configs: [config] });

  async function runShell(line: string): Promise<void> {
    const child = spawn("/bin/sh", ["-c", line], { cwd: project, env });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
    child.stdin.end(JSON.stringify(payload));
    await once(child, "close");
    if (!output.includes("refused")) throw new Error(`The guard did not refuse: ${output}`);
  }
  const candidates = {
    direct: () => runShell(command),
    peer: async () => runShell(await SandboxManager.wrapWithSandbox(command)),
    async hookcell() {
      const { reason } = await hooks.fire(payload);
      if (reason !== "refused") throw new Error(`The guard did not refuse: ${reason}`);
    },
  };
  const { direct, peer, hookcell } = await measureInterleaved(candidates, { rounds: 30, gapMs: 100 });
  const batch = await measureInterleaved(
    { direct: repeatSequentially(3, candidates.direct), hookcell: repeatSequentially(3, candidates.hookcell) },
    { rounds: 12, gapMs: 300 },
  );
  const longBatch = await measureInterleaved(
    { direct: repeatSequentially(30, candidates.direct), hookcell: repeatSequentially(30, candidates.hookcell) },
    { rounds: 3, warmUp: 0, gapMs: 300 },
  );
  await hooks.close();

  const interpreted = run !== "sh";
  return [
    {
      name: `${name}: faster than a direct spawn`,
      value: direct.p50 / hookcell.p50,
      unit: "x",
      ...(interpreted && { atLeast: 4 }),
      detail: `${formatTiming(hookcell)}; direct ${formatTiming(direct)}`,
    },
    {
      name: `${name}: faster than sandbox-runtime`,
      value: peer.p50 / hookcell.p50,
      unit: "x",
      ...(interpreted && { atLeast: 8 }),
      detail: `peer ${formatTiming(peer)}`,
    },
    ...Object.entries({ "3 in a row": batch, "30 in a row": longBatch }).map(
      ([load, times]): Metric => ({
        name: `${name}: ${load}, faster than direct`,
        value: times.direct.p50 / times.hookcell.p50,
        unit: "x",
        detail: `${times.hookcell.p50.toFixed(0)} ms in all; direct ${times.direct.p50.toFixed(0)} ms`,
      }),
    ),
  ];
}
