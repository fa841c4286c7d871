import { expect, test } from "vitest";
import { readPage } from "../support/pages.ts";
import { trustInCodex } from "./coverage/codex-files.ts";
import { createCoverageFixture, HOOKCELL } from "./coverage/fixture.ts";
import { expectSuccess } from "./support.ts";

const AGENTS = ["claude", "codex"];

/** Runs `script` with `hookcell` defined. Lines that start another agent, or are marked to fail, are omitted. */
function runScript(fixture, script) {
  const isRunnable = (line) =>
    !/# exits \d/.test(line) && !AGENTS.some((agent) => agent !== fixture.agent && line.trim().startsWith(`${agent} `));
  const prelude = `set -e; hookcell() { ${HOOKCELL.join(" ")} "$@"; }`;
  return expectSuccess(fixture.run(["bash", "-c", [prelude, ...script.split("\n").filter(isRunnable)].join("\n")]));
}

/** Asserts that the agent runs one shell call, and that it refuses the call with `pushArguments` for `reason`. */
async function expectRefusal(fixture, pushArguments, reason) {
  const name = crypto.randomUUID();
  const { requests, output } = await fixture.runTurn([
    { shell: `touch ${name}.allowed` },
    { shell: `touch ${name}.refused; echo git push ${pushArguments}` },
  ]);
  expect([fixture.exists(`${name}.allowed`), fixture.exists(`${name}.refused`)], output).toEqual([true, false]);
  expect(requests.at(-1)).toContain(reason);
}

/** Returns the status of each run in hookcell's log. */
async function readRunStatuses(fixture) {
  const lines = (await fixture.runHookcell("log", "--json", "--source", "plugin")).split("\n");
  return lines.flatMap((line) => (line.startsWith("{") ? (JSON.parse(line).status ?? []) : []));
}

test.for(AGENTS)("%s installs a new plugin by the printed commands, and its guard refuses", async (agent) => {
  const fixture = await createCoverageFixture(agent);
  const output = await fixture.runHookcell("init", "--plugin", "../My Guard");
  const commands = output.match(new RegExp(`^  ${agent} .*`, "gm"));
  expect(commands).toHaveLength(2);
  await runScript(fixture, commands.join("\n"));
  if (agent === "codex") await trustInCodex(fixture);
  await expectRefusal(fixture, "--force", "A forced push can destroy");
  expect(await readRunStatuses(fixture)).toEqual([]);

  await fixture.runHookcell("install", agent, "--yes");
  await fixture.runHookcell("trust", "--all", "--yes");
  expect((await fixture.readListing()).hooks).toMatchObject([{ source: "plugin", runner: "hookcell" }]);
  await expectRefusal(fixture, "--force", "A forced push can destroy");
  expect(await readRunStatuses(fixture)).toEqual(["completed", "blocked"]);
});

test.for(AGENTS)("the plugin author's guide leads from a fresh HOME to a guard installed in %s", async (agent) => {
  const fixture = await createCoverageFixture(agent);
  const blocks = readPage("guides/plugin-authors")
    .match(/(?<=^```(sh|bash)\n).*?(?=^```$)/gms)
    // The harness has no package registry.
    .filter((block) => !block.includes("hookcell prepare"));
  await runScript(fixture, blocks.join("\n"));
  expect((await fixture.readListing()).hooks).toMatchObject([
    { source: "plugin", trust: "trusted", runner: "hookcell" },
  ]);
  await expectRefusal(fixture, "origin main", "Your rules forbid");
  expect((await readRunStatuses(fixture)).slice(-2)).toEqual(["completed", "blocked"]);
});
