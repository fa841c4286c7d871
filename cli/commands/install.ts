import { AGENT_CHOICES } from "../../schemas/dialects.ts";
import { formatProblem, HookcellError } from "../../system/errors.ts";
import { defineCommand } from "../command.ts";
import { installForAllUsers, resolveManagedRoot } from "../install/managed.ts";
import { isManagedTarget, parseManagedAgent, shouldShowDiff, TARGET_OPTIONS } from "../install/plan.ts";
import { requireSandbox } from "../install/sandbox.ts";
import { installForUser } from "../install/user.ts";
import { withSession } from "../session.ts";
import { printError } from "../terminal.ts";

export default defineCommand({
  usage: "install [AGENT]",
  description: `Makes ${AGENT_CHOICES} call hookcell's gateway, and puts your, your projects' and your plugins' hooks behind it.
With no AGENT, it sets up each agent that it finds. Run it again to upgrade an install.
It shows the hooks and the change first, and runs each hook once in a temporary sandbox.`,
  maxArgs: 1,
  options: {
    ...TARGET_OPTIONS,
    grant: { value: "GRANT", multiple: true, help: "Add GRANT to each hook that succeeds only with it" },
    "on-failure": { value: "continue", help: "Move hooks that still fail, and let the agent continue when they fail" },
  },
  async run({ flags, args }) {
    const { yes = false, grant: grants = [], "on-failure": onFailure } = flags;
    const isManaged = isManagedTarget(flags);
    if (onFailure !== undefined && onFailure !== "continue") {
      throw new HookcellError("usage", `--on-failure takes only "continue".`, "See: hookcell install --help");
    }
    if (isManaged && (onFailure || grants.length > 0)) {
      throw new HookcellError("usage", "A managed install moves no hooks, so it takes no --grant or --on-failure.", "");
    }

    const managedAgent = isManaged ? parseManagedAgent(args[0]) : undefined;
    return withSession({ host: args[0] }, async (session) => {
      // `--root` stages files for other machines, so this machine needs no sandbox.
      if (flags.root === undefined) await requireSandbox(session, { isManaged, yes });
      for (const problem of session.getSnapshot().problems)
        if (problem.severity === "error") printError(formatProblem(problem));
      if (managedAgent) {
        await installForAllUsers(managedAgent, resolveManagedRoot(flags.root), yes);
        return 0;
      }
      return installForUser(session, {
        grants,
        continueOnFailure: Boolean(onFailure),
        isInteractive: !yes,
        showsDiff: shouldShowDiff(flags),
      });
    });
  },
});
