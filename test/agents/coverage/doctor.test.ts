import { expect, test } from "vitest";
import { createCoverageFixture, HOOKCELL } from "./fixture.ts";

/** For each agent, the options of a session that skips the gateway for a cause that `doctor` cannot read in its directory. */
const BYPASSES = {
  claude: { args: ["--settings", '{"disableAllHooks":true}'] },
  codex: { args: ["--disable", "hooks"] },
  gemini: { prefix: ["env", "-C", "../other"] },
};

test.for(Object.entries(BYPASSES))(
  "doctor reports whether the latest session of %s called the gateway",
  async ([agent, bypass]) => {
    const fixture = await createCoverageFixture(agent);
    if (agent === "gemini") {
      const settings = JSON.parse(fixture.read(".gemini/settings.json"));
      fixture.write({ "~/other/.gemini/settings.json": { ...settings, hooksConfig: { enabled: false } } });
    }
    await fixture.runHookcell("install", agent, "--yes");
    const readCheck = async () =>
      JSON.parse((await fixture.run([...HOOKCELL, "doctor", "--json"])).stdout).checks.find(
        ({ name }) => name === agent,
      );
    expect(await readCheck()).toMatchObject({ status: "ok", facts: { evidence: null } });
    await fixture.runTurn([]);
    expect(await readCheck()).toMatchObject({ status: "ok", facts: { evidence: { calledGateway: true } } });
    const { output, exitCode } = await fixture.runTurn([], bypass);
    expect(exitCode, output).toBe(0);
    expect(await readCheck()).toMatchObject({ status: "fail", facts: { evidence: { calledGateway: false } } });
  },
);
