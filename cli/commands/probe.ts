import { createInterface } from "node:readline";
import { isBoundaryId } from "../../policies/boundaries.ts";
import { HookcellError } from "../../system/errors.ts";
import { redirectManagedDirectories } from "../boundaries/etc.ts";
import { ProbeFixture } from "../boundaries/probe-fixture.ts";
import { runProbe, SCENARIOS } from "../boundaries/run.ts";
import { defineCommand } from "../command.ts";
import { printJson } from "../terminal.ts";

export default defineCommand({
  usage: "probe DIRECTORY",
  description: "Started by `hookcell boundaries`. Runs the probe of each row named on stdin, in a temporary directory.",
  maxArgs: 1,
  options: {
    sandbox: { value: "SETTING", help: "The policy's sandbox setting: required, landlock or off" },
    managed: { help: "Read the managed files in /etc, which the caller has made private" },
    scene: { value: "NAME", help: "Run the subprocess scenario NAME instead, as the host that a probe kills" },
  },
  async run({ flags, args: [directory] }) {
    const runScenario = SCENARIOS[flags.scene ?? ""];
    if (!directory?.includes("/hookcell-probe-") || (flags.scene && !runScenario))
      throw new HookcellError("usage", "Only hookcell starts this command.", "Use: hookcell boundaries");
    if (!flags.managed) redirectManagedDirectories(directory);
    const setting = flags.sandbox === "off" || flags.sandbox === "landlock" ? flags.sandbox : "required";
    if (runScenario) await runScenario(new ProbeFixture(directory));
    else {
      for await (const id of createInterface({ input: process.stdin }))
        if (isBoundaryId(id)) printJson(await runProbe(id, directory, setting), 0);
    }
    return 0;
  },
});
