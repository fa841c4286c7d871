import type { ThreadOptions } from "../../engine/host/index.ts";
import { HookcellError } from "../../system/errors.ts";
import { defineCommand } from "../command.ts";
import { loadBuiltinExtensions } from "../extensions.ts";
import { GOAL_OPTIONS, parseRunGoal } from "../goal/flags.ts";
import { withGoal } from "../goal/job.ts";
import { handleTerminalHangup } from "../run/hangup.ts";
import { runHeadless } from "../run/headless.ts";
import { runInteractive } from "../run/interactive.ts";
import type { Job } from "../run/job.ts";
import { createMissingPromptError, readPromptFromStdin } from "../run/prompt.ts";
import { createSessionFromFlags, SESSION_OPTIONS } from "../run/session.ts";
import { isInteractive } from "../terminal.ts";

export default defineCommand({
  usage: "run [PROMPT]",
  description:
    "Runs the agent, under your hooks, until it is done. Without a PROMPT or --goal it reads one from stdin or, on a terminal, starts an interactive session.",
  maxArgs: 1,
  options: {
    ...SESSION_OPTIONS,
    ...GOAL_OPTIONS,
    resume: { value: "ID", help: "Resume a stored thread" },
    fork: { value: "ID", help: "Resume a copy of a stored thread" },
    plan: { help: "Change no files" },
    "no-plan": { help: "Take a resumed or forked thread out of plan mode" },
    ephemeral: { help: "Do not persist the thread" },
    json: { help: "Print the events as JSON lines" },
  },
  async run({ flags, args }) {
    const { resume, fork, json = false } = flags;
    if (resume !== undefined && (fork !== undefined || flags.ephemeral)) {
      throw new HookcellError(
        "usage",
        "--resume cannot be used with --fork or --ephemeral.",
        "Use --fork alone for a copy.",
      );
    }
    if (args[0]?.trim() === "") throw createMissingPromptError();
    const goal = parseRunGoal(flags);
    const hasWork = args[0] !== undefined || goal !== undefined;
    const interactive = !hasWork && isInteractive() && !json;
    const prompt = hasWork || interactive ? args[0] : await readPromptFromStdin({ optional: resume !== undefined });

    const mode = flags.plan ? "plan" : flags["no-plan"] ? "default" : undefined;
    const options: ThreadOptions = { mode, ephemeral: flags.ephemeral };
    const extensions = await loadBuiltinExtensions();
    const job: Job = {
      createSession: (sessionOptions) => createSessionFromFlags(flags, { extensions, ...sessionOptions }),
      openThread(session) {
        if (resume !== undefined) return session.resumeThread(resume, options);
        return fork === undefined ? session.startThread(options) : session.forkThread(fork, options);
      },
      async submitInput(_session, thread) {
        if (prompt !== undefined) await thread.send(prompt);
      },
      hasSucceeded: (_session, _thread, turnsCompleted) => turnsCompleted,
    };
    handleTerminalHangup();
    return interactive ? runInteractive(job) : runHeadless(withGoal(job, goal, prompt !== undefined), json);
  },
});
