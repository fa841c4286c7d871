import { approveFollowedUpdates } from "../../hooks/session/followed-plugins.ts";
import { resolveAllHooks, resolveAllServers } from "../../hooks/session/listing.ts";
import { formatProblem, HookcellError } from "../../system/errors.ts";
import { defineCommand } from "../command.ts";
import { adoptNewHooks } from "../install/adoption.ts";
import { printPluginHint, SOURCE_OPTIONS, withSession } from "../session.ts";
import { isInteractive, printError, printLine } from "../terminal.ts";
import { settleDenials } from "../trust/denials.ts";
import { followUpdates, stopFollowingUpdates } from "../trust/follow.ts";
import { reviewHooks } from "../trust/review-hooks.ts";
import { selectHooksToApprove } from "../trust/select.ts";

export default defineCommand({
  usage: "trust [ID… | PLUGIN… | FILE… | --all]",
  description: `Shows each plugin's or config file's hooks, what changed, their reach and the grants that a sandboxed trial saw
them need, and asks once. With no argument, it reviews what awaits review. Without a terminal it needs --yes or --digest.`,
  maxArgs: Number.POSITIVE_INFINITY,
  options: {
    ...SOURCE_OPTIONS,
    all: { help: "Every hook that awaits review; with --grant, every hook" },
    digest: { value: "DIGEST", multiple: true, help: "Approve only if the hook still has this digest" },
    grant: { value: "GRANT", multiple: true, help: "Give a grant, such as network, env:NAME or read:PATH" },
    observed: { help: "Offer the grants that recorded denials need" },
    decline: { value: "GRANT", multiple: true, help: "Record that the lack of GRANT is intended" },
    "follow-updates": { help: "Also approve the plugin's later versions, while they request no new grant" },
    "no-follow-updates": { help: "Review the plugin's later versions again" },
    full: { help: "Print every declaration and pinned file" },
    "no-trial": { help: "Do not run the hooks on sample events" },
    yes: { help: "Approve without asking, and without the grants that the trial suggests" },
  },
  run: ({ flags, args }) =>
    withSession(flags, async (session) => {
      const { grant: grants = [], digest: digests = [], "follow-updates": followsUpdates = false } = flags;
      const needsSelection = flags.yes || grants.length > 0 || flags["no-follow-updates"];
      if (needsSelection && args.length + digests.length === 0 && !flags.all)
        throw new HookcellError("usage", "No hook is named.", "Give its id, its plugin's name, or --all.");
      if (followsUpdates && (flags.observed || flags.decline || flags["no-follow-updates"]))
        throw new HookcellError(
          "usage",
          "--follow-updates does not combine with --observed, --decline or --no-follow-updates.",
          "",
        );
      await adoptNewHooks(session);
      const currentSnapshot = session.synchronizeGuards();
      const resolveHooks = () => [
        ...resolveAllHooks(session),
        ...resolveAllServers(session).filter(({ declaration }) => declaration.source !== "user"),
      ];
      if (flags["no-follow-updates"]) return stopFollowingUpdates(session, resolveHooks(), args);
      if (flags.observed || flags.decline) return settleDenials(session, resolveHooks(), args, flags);

      const { guards, problems } = approveFollowedUpdates(session, currentSnapshot);
      const hooks = selectHooksToApprove(resolveHooks(), guards, {
        selectors: args,
        digests,
        hasGrants: grants.length > 0,
        followsUpdates,
      });
      const configErrors = problems.filter(({ severity }) => severity === "error");
      for (const problem of configErrors) printError(formatProblem(problem));
      if (hooks.length === 0) {
        printLine("No hook awaits review.");
        printPluginHint(session);
        return configErrors.length > 0 ? 1 : 0;
      }

      const mode = flags.yes || digests.length > 0 ? "approve" : isInteractive() ? "ask" : "print";
      const trial = digests.length === 0 && !flags["no-trial"];
      const { approved, failureCount } = await reviewHooks(session, hooks, { mode, grants, full: flags.full, trial });
      if (mode === "print" && failureCount < hooks.length)
        throw new HookcellError(
          "consent-needed",
          "Nothing was approved, because there is no terminal to ask on.",
          "Add --yes, or --digest with the digest that you reviewed.",
        );
      if (followsUpdates) followUpdates(session, approved);
      if (approved.length === 0) printLine("Nothing was approved.");
      return approved.length > 0 && failureCount === 0 ? 0 : 1;
    }),
});
