import { randomUUID } from "node:crypto";
import { readdirSync, rmSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { samplePayload } from "../../agents/sample.ts";
import { buildGatewayGroup } from "../../engine/gateway/entries.ts";
import { readLog } from "../../hooks/log/reader.ts";
import { createGatewayFixture, findPids, readCommandLine, readParentPid } from "../engine/gateway/installed-gateway.ts";
import { sampleIntegers } from "../support/fuzz.ts";
import { createUniqueSleepDuration, findProcesses } from "../support/hooks.ts";
import { HOOKS_FILE, STATE_DIRECTORY } from "./fixtures.ts";

// For a shorter run: SOAK_EVENTS=2000 npx vitest run soak
const EVENT_COUNT = Number(process.env.SOAK_EVENTS ?? 20_000);
const CLIENT_COUNT = 16;
const MB = 2 ** 20;
const [SLEEP_SECONDS, PROCESS_MARKER] = [createUniqueSleepDuration(), randomUUID()];

/** The refusal reason contains the event's number, which detects a response delivered to the wrong client. */
const GUARD = `read -r event
case $event in *forbidden*) rest=\${event#*forbidden }; echo "No \${rest%%\\"*}" >&2; exit 2 ;; esac`;

/** Hooks that run alongside the guard, keyed by tool name. `expectedReason` is a substring of the "ask" reason. */
const FAULTY_HOOKS = {
  Hang: { script: `trap '' TERM; sleep ${SLEEP_SECONDS}`, timeout: 0.2, expectedReason: "killed after 0.2 s" },
  Flood: { script: "yes", expectedReason: "exceeded limits.output_bytes" },
  Crash: { script: "kill -SEGV $$", expectedReason: "exited with code 139" },
  Garbage: { script: `printf '{"\\377\\000'; head -c 2000 /dev/zero`, expectedReason: "not one JSON object" },
  Orphan: { script: `sleep ${SLEEP_SECONDS} & setsid sleep ${SLEEP_SECONDS} &` },
};

/** On SIGUSR2, runs garbage collection in the daemon and writes its memory usage to ~/memory.json. */
const MEMORY_PROBE = `process.on("SIGUSR2", () => {
  gc(), gc();
  require("node:fs").writeFileSync(process.env.HOME + "/memory.json", JSON.stringify(process.memoryUsage()));
});`;

const pollUntil = (read) => expect.poll(read, { timeout: 60_000 });

function createSoakFixture() {
  const createGroup = (name, matcher, timeout) => ({
    matcher,
    hooks: [{ type: "command", command: `sh ~/hooks/${name}.sh ${PROCESS_MARKER}`, timeout }],
  });
  const kinds = Object.entries(FAULTY_HOOKS);
  const files = {
    [HOOKS_FILE]: {
      hooks: {
        PreToolUse: [createGroup("guard"), ...kinds.map(([name, { timeout }]) => createGroup(name, name, timeout))],
      },
    },
    ...Object.fromEntries(kinds.map(([name, { script }]) => [`~/hooks/${name}.sh`, script])),
    "~/hooks/guard.sh": GUARD,
    "~/.config/hookcell/config.toml": `limits.output_bytes = ${MB}`,
    "~/probe.cjs": MEMORY_PROBE,
  };
  const getLauncherOptions = ({ home, env }) => ({
    environment: { HOME: home, PATH: env.PATH, NODE_OPTIONS: `--expose-gc --require ${home}/probe.cjs` },
  });
  return createGatewayFixture(files, { launcher: getLauncherOptions });
}

/** Sends `events` through shells, as agents do, and returns those with an unexpected response. */
async function findIncorrectResponses(fixture, events) {
  const [{ command }] = buildGatewayGroup(
    { agent: "claude", launcher: fixture.path("~/hookcell-gateway") },
    "PreToolUse",
  ).hooks;
  const loop = `while read -r event; do printf '%s\\n' "$event" | { ${command}; }; echo; done`;
  const runClient = async (_, clientIndex) => {
    const clientEvents = events.filter(({ number }) => number % CLIENT_COUNT === clientIndex);
    const lines = clientEvents.map(({ number, tool_name, forbidden }) => {
      const tool_input = { command: `${forbidden ? "forbidden" : "fine"} ${number}` };
      const fields = { session_id: `client-${clientIndex}`, tool_name, tool_input };
      return `${JSON.stringify(samplePayload("PreToolUse", fixture.project, "claude", fields))}\n`;
    });
    const options = { input: lines.join(""), cwd: fixture.project, env: fixture.env, extendEnv: false };
    const responses = (await execa("/bin/sh", ["-c", loop], options)).stdout.split("\n");
    return clientEvents.flatMap((event, index) =>
      isExpectedResponse(event, responses[index]) ? [] : { ...event, response: responses[index] },
    );
  };
  return (await Promise.all(Array.from({ length: CLIENT_COUNT }, runClient))).flat();
}

function isExpectedResponse({ number, tool_name, forbidden }, response) {
  const { hookSpecificOutput, systemMessage } = JSON.parse(response);
  const { permissionDecision, permissionDecisionReason } = hookSpecificOutput ?? {};
  const expectedReason = FAULTY_HOOKS[tool_name]?.expectedReason;
  if (forbidden) return permissionDecision === "deny" && permissionDecisionReason === `No ${number}`;
  if (expectedReason) return permissionDecision === "ask" && permissionDecisionReason.includes(expectedReason);
  // Each session is told once that the orphans were killed.
  const isOrphanNotice = tool_name === "Orphan" && systemMessage?.includes("was not allowed to leave running");
  return isOrphanNotice ? hookSpecificOutput === undefined : response.trim() === "{}";
}

/** Returns the daemon's memory usage, descriptor count and files, once it is idle and has logged `events`. */
async function measureResourceUsage(fixture, pid, events) {
  const runCount = events.length + events.filter(({ tool_name }) => tool_name !== "Bash").length;
  await pollUntil(() => readLog({ state: fixture.path(STATE_DIRECTORY) }, (log) => log.getEndCursor().run)).toBe(
    runCount,
  );
  await pollUntil(() => findProcesses(SLEEP_SECONDS)).toEqual([]);
  // The daemon's only children must be warm sandboxes and their write brokers. A zombie has an empty command line.
  const countChildren = (text) =>
    findPids((child) => readParentPid(child) === pid && readCommandLine(child).includes(text)).length;
  await pollUntil(() => countChildren("") - countChildren(PROCESS_MARKER) - countChildren("broker/main.pl")).toBe(0);
  await pollUntil(() => countChildren("broker/main.pl") - countChildren(PROCESS_MARKER)).toBe(0);
  const warmSandboxCount = countChildren(PROCESS_MARKER);
  expect(warmSandboxCount).toBeLessThanOrEqual(25);

  rmSync(fixture.path("~/memory.json"), { force: true });
  process.kill(pid, "SIGUSR2");
  await pollUntil(() => fixture.read("~/memory.json")).toMatch(/}$/);
  const { heapUsed, external, rss } = JSON.parse(fixture.read("~/memory.json"));
  return {
    heap: heapUsed + external,
    rss,
    descriptors: readdirSync(`/proc/${pid}/fd`).length - 14 * warmSandboxCount,
    files: readdirSync(fixture.home, { recursive: true }).sort(),
  };
}

test(`${EVENT_COUNT} events from ${CLIENT_COUNT} clients, a tenth with a faulty hook, get correct responses and leak no resources`, async () => {
  const fixture = await createSoakFixture();
  const names = Object.keys(FAULTY_HOOKS);
  const events = (await sampleIntegers(names.length * 20, EVENT_COUNT)).map((randomValue, number) => ({
    number,
    tool_name: names[randomValue >> 1] ?? "Bash",
    forbidden: randomValue % 2 === 1,
  }));
  const warmUp = events.slice(0, events.length / 5);

  expect(await findIncorrectResponses(fixture, warmUp)).toEqual([]);
  const [pid] = fixture.listDaemonPids();
  const before = await measureResourceUsage(fixture, pid, warmUp);
  expect(await findIncorrectResponses(fixture, events.slice(warmUp.length))).toEqual([]);
  expect(fixture.listDaemonPids()).toEqual([pid]);
  const after = await measureResourceUsage(fixture, pid, events);

  expect(after.files).toEqual(before.files);
  // A warm sandbox holds about 14 descriptors. Each faulty hook runs about 300 times, so a leak would exceed the margin.
  expect(after.descriptors - before.descriptors).toBeLessThan(2 * 48 + 30);
  expect(after.heap - before.heap).toBeLessThan(4 * MB);
  expect(after.rss - before.rss).toBeLessThan(100 * MB);

  process.kill(pid, "SIGTERM");
  await pollUntil(() => [...fixture.listDaemonPids(), ...findProcesses(PROCESS_MARKER)]).toEqual([]);
  expect(readdirSync(fixture.path(`${STATE_DIRECTORY}/gateway`))).toEqual([]);
}, 1_800_000);
