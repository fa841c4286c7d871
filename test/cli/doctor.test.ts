import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { collectFromAgents } from "../../agents/index.ts";
import { findSandboxLeaks } from "../../cli/doctor/containment.ts";
import { getSandboxHints } from "../../cli/doctor/sandbox-hints.ts";
import { getSyscallNumber } from "../../hooks/sandbox/seccomp/syscalls.ts";
import { createHooksConfig, createTestEnvironment, ROOT } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";

/** Perl code that runs its arguments under a seccomp filter that allows every call, and holds the filter's listener. */
const HOLD_SECCOMP_LISTENER = `my $allow = pack "S x2 L", 6, 0x7fff0000; my $program = pack "S x6 P", 1, $allow;
  syscall(${getSyscallNumber("seccomp")}, 1, 8, $program) >= 0 or die $!; exit system(@ARGV) >> 8`;

/** Runs `hookcell doctor --json` with no real agent on PATH, and returns the checks by name. */
async function runDoctor(fixture, { managed = {}, wrapperArgv = [], env = {} } = {}) {
  const prefix = [...withPrivateEtc(fixture, managed), ...wrapperArgv];
  const { exitCode, stdout } = await fixture.cli(["doctor", "--json"], {
    prefix,
    env: { PATH: fixture.path("~/bin"), ...env },
  });
  const checks = JSON.parse(stdout).checks.map((check) => [
    check.name,
    { ...check, text: JSON.stringify(check.findings) },
  ]);
  return { exitCode, ...Object.fromEntries(checks) };
}

function createDoctorFixture() {
  const fixture = createTestEnvironment();
  mkdirSync(fixture.path("~/bin"));
  symlinkSync("/usr/bin/bwrap", fixture.path("~/bin/bwrap"));
  return fixture;
}

test("on a correctly configured machine every check passes", async () => {
  const { exitCode, ...checks } = await runDoctor(createDoctorFixture(), {
    managed: { "hookcell/policy.toml": "managed_only = true" },
  });
  expect(exitCode).toBe(0);
  expect(checks.sandbox.facts).toMatchObject({ works: true, leaks: [], observes: true });
  expect(checks.policy.facts).toEqual({ applies: true, files: ["/etc/hookcell/policy.toml"] });
  // A container may give the sandbox a warning.
  expect(Object.values(checks).filter(({ name, status }) => name !== "sandbox" && status !== "ok")).toEqual([]);
});

test("the containment probe reports all 7 leaks when unsandboxed", async () => {
  expect(await findSandboxLeaks({ unsandboxed: true })).toHaveLength(7);
});

test("where user namespaces are forbidden doctor fails, with the hint for a container", async () => {
  const wrapperArgv = ["bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"];
  const { exitCode, sandbox } = await runDoctor(createDoctorFixture(), {
    wrapperArgv,
    env: { container: "podman" },
  });
  expect([exitCode, sandbox.status]).toEqual([1, "fail"]);
  expect(sandbox.text).toContain("seccomp=unconfined");
  expect(sandbox.text).not.toContain("See: hookcell doctor");
});

test("Ubuntu's restriction gets the commands that load bubblewrap's AppArmor profile", () => {
  const hint = getSandboxHints({ container: false, appArmor: true, sysctls: [] }).join("\n");
  expect(hint).toContain("apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict");
  expect(hint).not.toContain("Docker");
});

test("unsafe managed files, a missing guard and corrupt databases each fail their own check", async () => {
  const fixture = createDoctorFixture();
  withPrivateEtc(fixture, {
    "hookcell/policy.d/open.toml": "",
    "hookcell/guards/a.sh": "",
    "hookcell/hooks.json": createHooksConfig("PreToolUse", [
      "sh /etc/hookcell/guards/a.sh",
      "sh /etc/hookcell/gone/b.sh",
    ]),
  });
  for (const name of ["policy.d/open.toml", "guards/a.sh"]) chmodSync(`${fixture.root}/etc/hookcell/${name}`, 0o666);
  fixture.write({ "~/.local/state/hookcell/log.db": "junk ".repeat(300) });
  const first = await runDoctor(fixture);
  expect(first.exitCode).toBe(1);
  expect(first.policy.text).toContain("chmod go-w /etc/hookcell/policy.d/open.toml");
  expect(first.hooks.text).toMatch(/chmod go-w \/etc\/hookcell\/guards\/a\.sh.*gone\/b\.sh, which does not exist/);
  expect([first["trust.db"].status, first["log.db"].status]).toEqual(["ok", "fail"]);

  fixture.write({ "~/.local/state/hookcell/trust.db": "junk ".repeat(300) });
  expect((await runDoctor(fixture))["trust.db"].text).toContain("The database is corrupt");
});

test("an agent's version comes from a sandbox, and never from a program of the project's", async () => {
  const fixture = createDoctorFixture();
  const createVersionScript = (version) => `#!/bin/sh\necho > ${fixture.path("~/ran")}\necho ${version}`;
  fixture.write({
    "node_modules/.bin/claude": createVersionScript("6.6.6"),
    "~/node_modules/.bin/claude": createVersionScript("6.6.6"),
    "tools/codex": createVersionScript("6.6.6"),
    gemini: createVersionScript("6.6.6"),
    "~/bin/claude": createVersionScript("2.1.100"),
    ".claude/settings.json": createHooksConfig("SessionStart", `echo > ${fixture.path("~/ran")} # \u001b[2J`),
  });
  symlinkSync(fixture.path("tools/codex"), fixture.path("~/bin/codex"));
  const PATH = [".", "", ...["node_modules/.bin", "~/node_modules/.bin", "tools", "~/bin"].map(fixture.path)].join(":");
  const { claude, codex, gemini } = await runDoctor(fixture, { env: { PATH } });
  expect([claude, codex, gemini].map(({ facts }) => facts.version)).toEqual(["2.1.100", null, null]);
  expect(claude.text).toMatch(/hookcell install claude.*directly, outside the sandbox.*Upgrade Claude Code/);
  expect(existsSync(fixture.path("~/ran"))).toBe(false);

  const { stdout } = await fixture.cli(["doctor"], { prefix: withPrivateEtc(fixture), env: { PATH } });
  expect(stdout).toContain("\\u{1b}[2J");
});

test("doctor reports an agent's install status, and whether only managed hooks are enforceable", async () => {
  const fixture = createDoctorFixture();
  fixture.write({ ".hookcell/hooks.json": createHooksConfig("PreToolUse", "true") });
  await fixture.cli(["install", "claude", "--yes"], { prefix: withPrivateEtc(fixture) });
  const unconfined = await runDoctor(fixture);
  expect(unconfined.claude).toMatchObject({ status: "ok", facts: { wiring: "user" } });
  expect(unconfined.state).toMatchObject({ status: "warn", facts: { onlyManagedHold: true, writableBy: ["claude"] } });

  const sandbox = { enabled: true, allowUnsandboxedCommands: false };
  fixture.write({ ".claude/settings.json": { sandbox, disableAllHooks: true } });
  rmSync(fixture.path("~/.local/state/hookcell/gateway"), { recursive: true });
  const confined = await runDoctor(fixture);
  expect(confined.state).toMatchObject({ status: "ok", facts: { onlyManagedHold: false } });
  expect(confined.claude.status).toBe("fail");
  expect(confined.claude.text).toMatch(/disableAllHooks.*hookcell-gateway, which is missing/);

  fixture.write({ ".claude/settings.json": { sandbox: { ...sandbox, filesystem: { allowWrite: ["~/.local"] } } } });
  expect((await runDoctor(fixture)).state.facts.onlyManagedHold).toBe(true);
});

test("Codex can write the state with full access, and not when it is read-only", async () => {
  const fixture = createDoctorFixture();
  const getStateWriters = async (mode) => {
    fixture.write({
      "~/.codex/config.toml": `sandbox_mode = "${mode}"`,
      "~/.codex/hooks.json": createHooksConfig("PreToolUse", "hookcell hook --host codex"),
    });
    return (await runDoctor(fixture)).state.facts.writableBy;
  };
  expect([await getStateWriters("danger-full-access"), await getStateWriters("read-only")]).toEqual([["codex"], []]);
});

test("the tested versions that doctor reports are those that the agents' suite installs", () => {
  const pinned = readFileSync(`${ROOT}/test/agents/harness/pinned.ts`, "utf8");
  for (const version of collectFromAgents(({ testedVersion }) => testedVersion))
    expect(pinned).toContain(`"${version}"`);
});

test.for([
  [
    "is missing",
    [
      "/usr/bin/unshare",
      "--map-root-user",
      "--mount",
      "/bin/sh",
      "-c",
      '/bin/mount --bind /dev/null /usr/bin/perl && exec "$@"',
      "sh",
    ],
    "perl",
  ],
  [
    "cannot be reached without node:ffi",
    ["/usr/bin/env", "NODE_OPTIONS=--no-experimental-ffi"],
    "does not provide node:ffi",
  ],
  ["is refused a listener", ["/usr/bin/perl", "-e", HOLD_SECCOMP_LISTENER], "already has a seccomp listener"],
])(
  "if the observer's installer %s, the sandbox works and doctor says why runs are unobserved",
  async ([, wrapperArgv, reason]) => {
    const { sandbox } = await runDoctor(createDoctorFixture(), { wrapperArgv });
    expect(sandbox.facts).toMatchObject({ works: true, leaks: [], observes: false });
    expect(sandbox.text).toMatch(new RegExp(`Runs cannot be observed, because .*${reason}`));
  },
);
