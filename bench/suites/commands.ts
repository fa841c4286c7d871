// Measures the cold start of every command and package export, in a project with a Python and a shell hook.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import manifest from "../../package.json" with { type: "json" };
import { resolvePackagePath } from "../../system/package.ts";
import { type Fixture, type Metric, measureInterleaved, type Timing, withFixture } from "../measure.ts";

const ROUNDS = { rounds: 7, warmUp: 1 };

export default async function benchmarkCommands(): Promise<Metric[]> {
  const model = createServer((_request, response) => {
    const choices = [{ index: 0, delta: { content: "Done." }, finish_reason: "stop" }];
    response.writeHead(200, { "content-type": "text/event-stream" }).end(`data: ${JSON.stringify({ choices })}\n\n`);
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  try {
    return await withFixture((fixture) =>
      measureCommands(fixture, `http://127.0.0.1:${(model.address() as AddressInfo).port}`),
    );
  } finally {
    model.close();
  }
}

async function measureCommands({ home, project, env, writeFile }: Fixture, url: string): Promise<Metric[]> {
  const runNode = (args: string[], input = "") =>
    execa(process.execPath, args, { cwd: project, env, extendEnv: false, input });
  const runCli = (line: string, input?: string) =>
    runNode([resolvePackagePath(manifest.bin.hookcell), ...line.split(" ")], input);

  await runCli("init --lang python");
  await runCli("init audit --lang shell");
  writeFile("../.claude/settings.json", { hooks: { Stop: [{ hooks: [{ type: "command", command: "true" }] }] } });
  await runCli("trust --all --yes");
  const payload = (await runCli("fire PreToolUse --sample")).stdout;
  const model = `--model compatible/instant --base-url ${url}`;
  const initialize = { id: 1, method: "initialize", params: { clientInfo: { name: "bench", version: "1" } } };
  let pluginCount = 0;

  const commands: Record<string, () => Promise<unknown>> = {
    "--version": () => runCli("--version"),
    "fire, a Python and a shell hook": () => runCli("fire", payload),
    "fire --explain": () => runCli("fire --explain", payload),
    "hook, without the resident process": () => runCli("hook --host claude", payload),
    list: () => runCli("list"),
    "revoke, then trust": () => runCli("revoke --all").then(() => runCli("trust --all --yes")),
    "install, then uninstall": () => runCli("install claude --yes").then(() => runCli("uninstall claude --yes")),
    init: () => runCli(`init --plugin ${join(home, `plugin-${pluginCount++}`)}`),
    check: () => runCli("check"),
    "test, two starters' cases as three agents": () => runCli("test"),
    policy: () => runCli("policy"),
    log: () => runCli("log"),
    doctor: () => runCli("doctor"),
    "report --no-boundaries": () => runCli(`report --no-boundaries --out ${join(home, "report.html")}`),
    "run, one turn of an instant model": () => runCli(`run Go. ${model}`),
    "serve, to initialize and exit": () => runCli(`serve ${model}`, `${JSON.stringify(initialize)}\n`),
  };
  const entries = Object.entries(manifest.exports).flatMap(([name, entry]) =>
    typeof entry === "string"
      ? []
      : [[`import "hookcell${name.slice(1)}"`, () => runNode([resolvePackagePath(entry.default)])] as const],
  );

  const { baseline, ...times } = await measureInterleaved(
    { baseline: () => runNode(["-e", "0"]), ...commands, ...Object.fromEntries(entries) },
    ROUNDS,
  );
  const { table } = await measureInterleaved({ table: () => runCli("boundaries") }, { rounds: 1, warmUp: 0 });
  const createMetric = ([name, { p50 }]: [string, Timing]): Metric => ({
    name,
    value: p50,
    unit: "ms",
    detail: `${(p50 / baseline.p50).toFixed(1)} × node -e 0`,
  });
  return [
    ...Object.entries<Timing>(times).map(createMetric),
    { ...createMetric(["boundaries", table]), atMost: 30_000 },
  ];
}
