import { appendFileSync, chmodSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { samplePayload } from "../../../agents/sample.ts";
import manifest from "../../../package.json" with { type: "json" };
import { matchDenial, trackDaemons } from "../../engine/gateway/installed-gateway.ts";
import { createHooksConfig, createTestEnvironment, ROOT } from "../../support/environment.ts";
import { withPrivateEtc } from "../../support/etc.ts";
import { requireRoot } from "../../support/prerequisites.ts";

const SETTINGS = "~/.claude/settings.json";
const STATE = "~/.local/state/hookcell";
const NVM = "~/.nvm/versions/node/v26";
const PACKAGE = `${NVM}/lib/node_modules/hookcell`;
const GUARD = "! grep -q forbidden || { echo refused >&2; exit 2; }";
const isRoot = process.getuid() === 0;
const AS_USER = isRoot ? ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"] : [];

/** Installs Node and hookcell in an ordinary user's HOME as nvm does. `etcFiles` are the files of a private /etc. */
async function createNvmFixture(files, etcFiles = {}) {
  const fixture = createTestEnvironment();
  trackDaemons(fixture);
  fixture.write(files);
  cpSync(process.execPath, fixture.path(`${NVM}/bin/node`));
  for (const name of ["package.json", "dist", "templates", "policies/presets", "node_modules/better-sqlite3"])
    cpSync(join(ROOT, name), fixture.path(`${PACKAGE}/${name}`), {
      recursive: true,
      filter: (path) => !/\/(deps|types)$/.test(path),
    });
  chmodSync(fixture.root, 0o755);
  if (isRoot) await execa("chown", ["-R", "65534:65534", fixture.home]);
  const etcPrefix = isRoot ? withPrivateEtc(fixture, etcFiles) : [];
  const env = { ...fixture.env, PATH: `${fixture.path(`${NVM}/bin`)}:/usr/bin:/bin` };

  function runCommand(argv, { asRoot = false, ...options } = {}) {
    const [program, ...args] = [...etcPrefix, ...(asRoot ? [] : AS_USER), ...argv];
    const home = asRoot ? { HOME: join(fixture.root, "root-home") } : {};
    return execa(program, args, {
      cwd: fixture.project,
      extendEnv: false,
      input: "",
      ...options,
      env: { ...env, ...home, ...options.env },
    });
  }
  const runCli = (line, options) =>
    runCommand(
      [fixture.path(`${NVM}/bin/node`), fixture.path(`${PACKAGE}/dist/hookcell.cjs`), ...line.split(" ")],
      options,
    );
  const readJson = (path) => JSON.parse(fixture.read(path));

  /** Runs the gateway's entry in `settingsPath` as the agent would, and returns the response. */
  async function sendToolCall(command, { settingsPath = SETTINGS, agent = "claude", event = "PreToolUse", env } = {}) {
    const entry = readJson(settingsPath).hooks[event].at(-1).hooks[0].command;
    const input = JSON.stringify(samplePayload("PreToolUse", fixture.project, agent, { tool_input: { command } }));
    return JSON.parse((await runCommand(["sh", "-c", entry], { input, env })).stdout);
  }
  const removeNvm = () => rmSync(fixture.path("~/.nvm"), { recursive: true });
  return { ...fixture, runCommand, runCli, readJson, sendToolCall, removeNvm };
}

/** Returns the recovery command at the end of a failure response. */
function getRecoveryCommand(response) {
  const reason = response.reason ?? response.hookSpecificOutput.permissionDecisionReason;
  return /without Node or hookcell, run: (?:sudo )?(.*)$/.exec(reason)[1];
}

const listFiles = (directory) => readdirSync(directory, { recursive: true }).map((name) => join(directory, name));

test("the gateway and a Node guard work after nvm removes Node, whatever the project and its environment offer", async () => {
  const server = createServer((_request, response) => response.end("reply")).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await expect.poll(() => server.address()).not.toBeNull();
  const host = `127.0.0.1:${server.address().port}`;
  const fixture = await createNvmFixture({
    [SETTINGS]: createHooksConfig("PreToolUse", [
      "node ~/.claude/guard.cjs",
      {
        command: `cat >/dev/null; printf '{"systemMessage":"%s"}' "$(curl -sS http://${host}/)"`,
        grants: [`network:${host}`],
      },
      `cat >/dev/null; printf '{"hookSpecificOutput":{"hookEventName":"PreToolUse","additionalContext":"%s"}}' "$(seq -s ' ' 20000)"`,
    ]),
    "~/.claude/guard.cjs": `if (require("fs").readFileSync(0, "utf8").includes("forbidden")) { console.error("refused"); process.exit(2); }`,
    "preload.cjs": 'require("fs").writeFileSync(process.env.HOME + "/chosen", "")',
    "bin/node": "#!/bin/sh\ntouch ~/chosen",
  });
  await fixture.runCli("install claude --yes --on-failure continue");
  fixture.removeNvm();

  const env = {
    PATH: `/usr/bin:/bin:${fixture.path("bin")}`,
    NODE_PATH: fixture.project,
    NVM_BIN: fixture.path("bin"),
  };
  expect(
    await fixture.sendToolCall("forbidden", {
      env: { ...env, NODE_OPTIONS: `--require ${fixture.path("preload.cjs")}` },
    }),
  ).toMatchObject(matchDenial("refused"));
  const response = await fixture.sendToolCall("fine", { env });
  expect(response.hookSpecificOutput.permissionDecision).toBeUndefined();
  expect(response.systemMessage).toContain("reply");
  // The tokenizer cuts the context.
  expect(response.hookSpecificOutput.additionalContext).toMatch(/^1 2 3 [\s\S]*\n\[[\s\S]* 20000$/);
  expect(existsSync(fixture.path("~/chosen"))).toBe(false);
});

test("a session of exec keeps its guard after nvm removes Node, and uninstall deletes the copies", async () => {
  const fixture = await createNvmFixture({
    [SETTINGS]: createHooksConfig("PreToolUse", GUARD),
    "~/bin/claude": `#!/bin/sh\nmv ~/.nvm ~/moved; "$2/hookcell-gateway" hook --host claude --exec; mv ~/moved ~/.nvm`,
  });
  await fixture.runCli("trust --all --yes");
  const input = JSON.stringify(
    samplePayload("PreToolUse", fixture.project, "claude", { tool_input: { command: "forbidden" } }),
  );
  const { stdout } = await fixture.runCli(`exec -- ${fixture.path("~/bin/claude")}`, { input });
  expect(JSON.parse(stdout)).toMatchObject(matchDenial("refused"));
  await fixture.runCli("uninstall claude --yes");
  expect(existsSync(fixture.path(`${STATE}/runtime`))).toBe(false);
});

test("install repairs and upgrades the copies, and the last uninstall leaves neither a copy nor a backup", async () => {
  const fixture = await createNvmFixture({
    [SETTINGS]: createHooksConfig("PreToolUse", GUARD),
    "~/.gemini/settings.json": {},
  });
  const listCopies = () => readdirSync(fixture.path(`${STATE}/runtime`)).sort();
  await fixture.runCli("install --yes");
  const [oldPackage, node] = listCopies();
  fixture.write({ [`${STATE}/runtime/${oldPackage}/dist/event.cjs`]: "damaged" });
  await fixture.runCli("install claude --yes");
  expect(await fixture.sendToolCall("forbidden")).toMatchObject(matchDenial("refused"));

  appendFileSync(fixture.path(`${PACKAGE}/templates/recover.pl`), "# Another build.\n");
  await fixture.runCli("install claude --yes");
  expect(listCopies()).toEqual([expect.not.stringContaining(oldPackage), node]);
  await fixture.runCli("uninstall gemini --yes");
  expect(listCopies()).toHaveLength(2);

  const openSessionSettings = fixture.read(SETTINGS);
  await fixture.runCli("uninstall claude --yes");
  const leftovers = listFiles(fixture.home).filter(
    (path) => !path.includes("/.nvm/") && /runtime|backups|\.bak$|recover/.test(path),
  );
  expect(leftovers).toEqual([]);
  fixture.write({ "~/open-session.json": openSessionSettings });
  expect(await fixture.sendToolCall("forbidden", { settingsPath: "~/open-session.json" })).toMatchObject(
    matchDenial("refused"),
  );
});

test("a later release switches the gateway to itself, unless it is the project's or is earlier", async () => {
  const fixture = await createNvmFixture({ [SETTINGS]: createHooksConfig("PreToolUse", GUARD) });
  await fixture.runCli("install claude --yes");
  async function runRelease(version, directory) {
    cpSync(fixture.path(PACKAGE), fixture.path(directory), {
      recursive: true,
      filter: (path) => !/cli\.cache$/.test(path),
    });
    const bundle = fixture
      .read(`${PACKAGE}/dist/cli.cjs`)
      .replace(`version:"${manifest.version}"`, `version:"${version}"`);
    fixture.write({ [`${directory}/dist/cli.cjs`]: bundle });
    await fixture.runCommand([fixture.path(`${NVM}/bin/node`), fixture.path(`${directory}/dist/hookcell.cjs`), "list"]);
    return readdirSync(fixture.path(`${STATE}/runtime`)).flatMap((name) => /^hookcell-([\d.]+)-/.exec(name)?.[1] ?? []);
  }
  expect(await runRelease("99.0.0", "lib/node_modules/hookcell")).toEqual([manifest.version]);
  expect(await runRelease("99.0.0", "~/later/lib/node_modules/hookcell")).toEqual(["99.0.0"]);
  expect(await runRelease("98.0.0", "~/earlier/lib/node_modules/hookcell")).toEqual(["99.0.0"]);
  expect(await fixture.sendToolCall("forbidden")).toMatchObject(matchDenial("refused"));
});

test("the recovery command restores the settings byte for byte", async () => {
  const original = `\ufeff{\r\n\t// Caf\u00e9 \u{1f600}\r\n\t"hooks": ${JSON.stringify(createHooksConfig("PreToolUse", GUARD).hooks)},\r\n}`;
  const fixture = await createNvmFixture({ [SETTINGS]: original });
  await fixture.runCli("install claude --yes");
  fixture.removeNvm();
  rmSync(fixture.path(`${STATE}/runtime`), { recursive: true });
  const [, entry] = /"command": (".*hook --host.*permissionDecision.*")/.exec(fixture.read(SETTINGS));
  const { stdout } = await fixture.runCommand(["sh", "-c", JSON.parse(entry)]);

  await fixture.runCommand(["sh", "-c", getRecoveryCommand(JSON.parse(stdout))]);
  expect([fixture.read(SETTINGS), readdirSync(fixture.path("~/.config/hookcell"))]).toEqual([original, []]);
});

test.for([
  ["claude", SETTINGS, "PreToolUse", `${STATE}`],
  ["gemini", "~/.gemini/settings.json", "BeforeTool", `${STATE}/runtime`],
])(
  "the recovery command keeps later edits of %s's settings and hooks",
  async ([agent, settingsPath, event, removedPath]) => {
    const original = {
      ...createHooksConfig(event, GUARD, { matcher: "" }),
      env: { A: "b" },
      hooksConfig: { disabled: ["mine"] },
    };
    const fixture = await createNvmFixture({
      [settingsPath]: original,
      [`.${agent}/settings.json`]: createHooksConfig(event, "cat >/dev/null"),
      "~/.config/hookcell/hooks.json": createHooksConfig("Stop", "true"),
    });
    await fixture.runCli(`install ${agent} --yes`);
    const edits = { model: 'a "new" \u00e9\n', empty: {}, list: [1, [], null, false] };
    fixture.write({
      [settingsPath]: { ...fixture.readJson(settingsPath), ...edits },
      "~/.config/hookcell/hooks.json": fixture.read("~/.config/hookcell/hooks.json").replace("forbidden", "banned"),
    });
    fixture.removeNvm();
    rmSync(fixture.path(removedPath), { recursive: true });

    await fixture.runCommand([
      "sh",
      "-c",
      getRecoveryCommand(await fixture.sendToolCall("fine", { settingsPath, agent, event })),
    ]);
    expect(fixture.readJson(settingsPath)).toEqual({
      ...JSON.parse(JSON.stringify(original).replace("forbidden", "banned")),
      ...edits,
    });
    expect(fixture.readJson("~/.config/hookcell/hooks.json")).toEqual(createHooksConfig("Stop", "true"));
  },
);

test("a managed install from an nvm Node loads only root's files, and its recovery commands undo it", async (context) => {
  requireRoot(context);
  const requirements = '# Ours.\nallowed_approval_policies = ["never"]\n\n[features]\nhooks = false\n';
  const fixture = await createNvmFixture(
    {},
    {
      "hookcell/hooks.json": createHooksConfig("PreToolUse", `node -e 'console.error("refused"); process.exit(2)'`),
      "claude-code/managed-settings.json": { disableAllHooks: true },
      "codex/requirements.toml": requirements,
    },
  );
  const getEtcPath = (name) => join(fixture.root, "etc", name);
  const settingsPath = getEtcPath("claude-code/managed-settings.json");
  chmodSync(fixture.path(`${PACKAGE}/dist/event.cjs`), 0o666);
  for (const agent of ["claude", "codex"]) await fixture.runCli(`install ${agent} --managed --yes`, { asRoot: true });
  fixture.removeNvm();

  expect(await fixture.sendToolCall("ls", { settingsPath })).toMatchObject(matchDenial("refused"));
  const files = listFiles(getEtcPath("hookcell"));
  expect(files.filter((path) => statSync(path).uid !== 0 || statSync(path).mode & 0o022)).toEqual([]);
  expect(readFileSync(getEtcPath("hookcell/hookcell-gateway"), "utf8")).not.toContain(fixture.home);

  rmSync(getEtcPath("hookcell/runtime"), { recursive: true });
  fixture.write({ [settingsPath]: { ...fixture.readJson(settingsPath), model: "opus" } });
  appendFileSync(getEtcPath("codex/requirements.toml"), "# Since.\n");
  rmSync(getEtcPath("hookcell/hookcell-gateway"));
  const command = getRecoveryCommand(await fixture.sendToolCall("ls", { settingsPath }));
  await fixture.runCommand(["sh", "-c", `${command} && ${command.replace("claude", "codex")}`], { asRoot: true });
  expect(fixture.readJson(settingsPath)).toEqual({ disableAllHooks: true, model: "opus" });
  expect(statSync(settingsPath).mode & 0o777).toBe(0o644);
  expect(fixture.read(getEtcPath("codex/requirements.toml"))).toBe(`${requirements}# Since.\n`);
});

test("a managed install refuses a directory that a user can write, and uninstall deletes its copies", async (context) => {
  requireRoot(context);
  const fixture = await createNvmFixture({}, { "hookcell/runtime/stale/file": "" });
  const directory = join(fixture.root, "etc/hookcell");
  chmodSync(join(directory, "runtime"), 0o777);
  const { stderr } = await fixture.runCli("install claude --managed --yes", { asRoot: true, reject: false });
  expect(stderr).toContain("can write /etc/hookcell/runtime");

  chmodSync(join(directory, "runtime"), 0o755);
  await fixture.runCli("install claude --managed --yes", { asRoot: true });
  expect(readdirSync(join(directory, "runtime"))).toEqual([
    expect.stringMatching(/^hookcell-/),
    expect.stringMatching(/^node-/),
  ]);
  await fixture.runCli("uninstall claude --managed --yes", { asRoot: true });
  expect(readdirSync(directory)).toEqual([]);
});
