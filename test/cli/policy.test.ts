import { expect, test } from "vitest";
import { createTestEnvironment } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";

test("policy prints each value and each entry of a list with the file that it came from", async () => {
  const fixture = createTestEnvironment();
  const prefix = withPrivateEtc(fixture, {
    "hookcell/policy.toml": 'on_failure = "continue"\nforbid_grants = ["network"]\nlimits.stop_blocks = 4',
    "hookcell/policy.d/10-team.toml": 'on_failure = "ask"',
  });
  const user = fixture.path("~/.config/hookcell/config.toml");
  fixture.write({ [user]: 'mask = ["a\\u001b[2J\\u202e"]\nlimits.stop_blocks = 9\nlimits.timeout_seconds = 5' });
  const [text, json] = await Promise.all([
    fixture.cli(["policy"], { prefix }),
    fixture.cli(["policy", "--json"], { prefix }),
  ]);

  const { applies, settings, lists, ignored } = JSON.parse(json.stdout);
  expect(Object.fromEntries(settings.map(({ key, ...rest }) => [key, rest]))).toMatchObject({
    sandbox: { value: "required", source: "default", file: null },
    on_failure: { value: "ask", source: "managed", file: "/etc/hookcell/policy.d/10-team.toml" },
    "limits.stop_blocks": { value: 4, file: "/etc/hookcell/policy.toml" },
    "limits.timeout_seconds": { value: 5, source: "user", file: user },
  });
  expect(lists.forbid_grants).toMatchObject([
    { value: "network", source: "managed" },
    { value: "unsandboxed", implied: true },
  ]);
  expect({ applies, ignored }).toEqual({ applies: true, ignored: [{ file: user, key: "limits.stop_blocks" }] });

  expect(text.stdout).toMatch(/^on_failure +"ask" +managed \/etc\/hookcell\/policy.d\/10-team.toml$/m);
  expect(text.stdout).toContain('"a\\u001b[2J\\u{202e}"');
  expect(text.stdout).toContain(`${user}:2: "limits.stop_blocks" is ignored`);
});

test("a policy that cannot be applied exits 1 and reports that blocking events are refused", async () => {
  const fixture = createTestEnvironment();
  const prefix = withPrivateEtc(fixture, { "hookcell/policy.toml": '\nsandbox = "maybe"' });
  const { exitCode, stdout } = await fixture.cli(["policy"], { prefix });
  expect([exitCode, stdout]).toEqual([
    1,
    expect.stringMatching(/policy\.toml:2: "sandbox" must be one of.*gates block/s),
  ]);
});

test("--check names each mistake in a file of any name, a misspelt key included", async () => {
  const fixture = createTestEnvironment();
  fixture.write({
    source:
      'managed_onyl = true\nforbid_grants = ["netwrok"]\nlog.otlp_endpoint = "http://a:b"\n[[hooks.PreToolUze]]\nhooks = []',
  });
  const { exitCode, stdout } = await fixture.cli(["policy", "--check", "source", "--json"]);
  expect(exitCode).toBe(1);
  expect(
    JSON.parse(stdout)
      .problems.map(({ line }) => line)
      .sort(),
  ).toEqual([1, 2, 3, 4]);
  expect(JSON.parse(stdout).problems.find(({ line }) => line === 1).message).toContain('Did you mean "managed_only"?');
});

test("an unknown preset is refused with the names of those that exist", async () => {
  const { exitCode, stderr } = await createTestEnvironment().cli(["policy", "--preset", "../../package"]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("Use fail-open, managed-only, strict.")]);
});
