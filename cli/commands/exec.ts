import { basename } from "node:path";
import { AGENT_CHOICES } from "../../schemas/dialects.ts";
import { HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { defineCommand, parseAgentName } from "../command.ts";
import { findProgram } from "../doctor/version.ts";
import { runInForeground } from "../exec/foreground.ts";
import { planLaunch } from "../exec/launch-plans.ts";
import { withSession } from "../session.ts";
import { printError } from "../terminal.ts";

export default defineCommand({
  usage: "exec -- AGENT [ARGUMENT…]",
  description: `Starts ${AGENT_CHOICES} with its hooks behind the gateway, in a way that a project cannot turn off.
AGENT can be a path. The terminal, signals and exit code pass through.`,
  maxArgs: Number.POSITIVE_INFINITY,
  options: {},
  async run({ args: [name, ...args] }) {
    if (name === undefined) throw new HookcellError("usage", "The AGENT argument is missing.", `Use ${AGENT_CHOICES}.`);
    const agent = parseAgentName(basename(name));
    const { program, plan } = await withSession({ host: agent }, async (session) => {
      const program = name.includes("/") ? name : findProgram(name, session);
      if (!program)
        throw new HookcellError("usage", `No ${name} is on the PATH outside the project.`, "Give its path as AGENT.");
      return { program, plan: await planLaunch(session, args, agent) };
    });
    try {
      for (const notice of plan.notices ?? []) printError(`hookcell: ${escapeLine(notice)}`);
      return await runInForeground(program, plan.args, { ...process.env, ...plan.env });
    } finally {
      plan.cleanUp?.();
    }
  },
});
