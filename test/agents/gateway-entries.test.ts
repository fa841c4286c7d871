import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { createHooksConfig } from "../support/environment.ts";
import { requireRoot } from "../support/prerequisites.ts";
import { createHarness, expectSuccess } from "./support.ts";

const MODES = ["user", "managed"];

async function installGateway(harness, mode) {
  await expectSuccess(
    harness.runHookcell("install", harness.agent, "--yes", ...(mode === "managed" ? ["--managed"] : [])),
  );
  if (mode === "managed") await expectSuccess(harness.runHookcell("trust", "--all", "--yes"));
}

test.for(MODES.flatMap((mode) => ["Stop", "PostToolUse"].map((event) => [event, mode])))(
  "an asyncRewake hook on %s wakes Claude Code's model once behind a %s gateway",
  async ([event, mode], { skip }) => {
    if (mode === "managed") requireRoot({ skip });
    const harness = await createHarness("claude", {
      "~/hooks/check.sh": `[ -e armed ] || exit 0\nrm armed; sleep 4; echo Tests failed >&2; exit 2`,
    });
    harness.write({
      [harness.settings]: createHooksConfig(event, { command: "sh ~/hooks/check.sh", asyncRewake: true }),
    });
    const original = harness.read(harness.settings);
    await installGateway(harness, mode);
    if (mode === "user") expect(harness.read(harness.settings)).not.toContain("check.sh");

    const { requests } = await harness.runTurn([{ shell: "touch armed" }]);
    expect(requests).toHaveLength(3);
    expect(requests[2].match(/Tests failed/g)).toHaveLength(1);

    await expectSuccess(
      harness.runHookcell("uninstall", "claude", "--yes", ...(mode === "managed" ? ["--managed"] : [])),
    );
    expect(harness.read(harness.settings)).toBe(original);
  },
);

test.for(MODES)(
  "Claude Code waits for a slow SessionEnd hook that is added after a %s install",
  async (mode, { skip }) => {
    if (mode === "managed") requireRoot({ skip });
    const harness = await createHarness("claude");
    await expectSuccess(
      harness.runHookcell("install", "claude", "--yes", ...(mode === "managed" ? ["--managed"] : [])),
    );
    harness.write({
      ".hookcell/hooks.json": createHooksConfig("SessionEnd", { command: "sleep 6; touch finished", timeout: 30 }),
    });
    await expectSuccess(harness.runHookcell("trust", "--all", "--yes"));
    await harness.runTurn([]);
    expect(harness.exists("finished")).toBe(true);
  },
);

test.for(MODES)(
  "a guard with bindResolvedPaths refuses a link to a secret behind a %s gateway",
  async (mode, { skip }) => {
    if (mode === "managed") requireRoot({ skip });
    const harness = await createHarness("claude", { "secret.txt": "fake-private-key" });
    symlinkSync("secret.txt", harness.path("link"));
    const command = "grep -q 'resolved_paths.*secret.txt' && { echo Refused link >&2; exit 2; }; exit 0";
    harness.write({ [harness.settings]: createHooksConfig("PreToolUse", { command, bindResolvedPaths: true }) });
    await installGateway(harness, mode);
    const { requests } = await harness.runTurn([{ tool: "Read", input: { file_path: harness.path("link") } }]);
    expect(requests[1]).toContain("Refused link");
    expect(requests[1]).not.toContain("fake-private-key");
  },
);

test.for(MODES)(
  "a hook with includeWorkspaceRoots gets Codex's added directories behind a %s gateway",
  async (mode, { skip }) => {
    if (mode === "managed") requireRoot({ skip });
    const harness = await createHarness("codex", { "~/extra/file": "" });
    harness.write({
      [harness.settings]: createHooksConfig("PreToolUse", {
        command: "cat >payload.json",
        includeWorkspaceRoots: true,
      }),
    });
    await installGateway(harness, mode);
    harness.model.setScript([{ shell: "true" }]);
    await expectSuccess(
      harness.run(["codex", "exec", "--skip-git-repo-check", "--add-dir", harness.path("~/extra"), "Go on."]),
    );
    expect(JSON.parse(harness.read("payload.json")).workspace_roots).toEqual([
      harness.project,
      harness.path("~/extra"),
    ]);
  },
);
