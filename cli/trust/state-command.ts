import { applyDecision, getTargetId, type HookTarget } from "../../hooks/session/approvals.ts";
import { resolveAllHooks, resolveAllServers } from "../../hooks/session/listing.ts";
import { HookcellError } from "../../system/errors.ts";
import { type Command, defineCommand } from "../command.ts";
import { adoptNewHooks } from "../install/adoption.ts";
import { SOURCE_OPTIONS, withSession } from "../session.ts";
import { printLine } from "../terminal.ts";
import { formatDecisions } from "./outcome.ts";
import { selectTargets } from "./select.ts";

/** Defines `revoke`, `disable` or `enable`. These commands differ only in the `action` that they store. */
export function defineStateCommand(
  action: "revoke" | "disable" | "enable",
  successLabel: string,
  description: string,
): Command {
  return defineCommand({
    usage: `${action} [ID… | PLUGIN… | FILE… | --all]`,
    description,
    maxArgs: Number.POSITIVE_INFINITY,
    options: {
      ...SOURCE_OPTIONS,
      all: { help: "Every hook here that is not managed" },
      digest: {
        value: "DIGEST",
        help: action === "revoke" ? "Only the version with this digest" : "The hook with this digest",
      },
      yes: { help: "Accepted for symmetry with trust; nothing is asked" },
    },
    run: ({ flags: { all, digest, ...flags }, args }) =>
      withSession(flags, async (session) => {
        if (args.length === 0 && !all && !digest)
          throw new HookcellError(
            "usage",
            "No hook is named.",
            "Give its id, its plugin's name, or --all. See the ids with: hookcell list",
          );
        await adoptNewHooks(session);
        const discoveredHooks = [...resolveAllHooks(session), ...resolveAllServers(session)];
        const ids = new Set(discoveredHooks.map(getTargetId));
        const allTargets: HookTarget[] = [
          ...discoveredHooks,
          ...session.store.listApprovedIds().filter((id) => !ids.has(id)),
        ];
        const requestedTargets =
          args.length > 0
            ? args.flatMap((selector) => selectTargets(allTargets, selector).targets)
            : all
              ? discoveredHooks.filter(({ trust }) => trust !== "managed")
              : allTargets;
        const hasDigest = (target: HookTarget): boolean =>
          (typeof target !== "string" && target.digest === digest && action !== "revoke") ||
          session.store.getApprovals(getTargetId(target)).some((approval) => approval.digest === digest);
        const targets = [
          ...new Map(
            requestedTargets
              .filter((target) => !digest || hasDigest(target))
              .map((target) => [getTargetId(target), target]),
          ).values(),
        ];
        if (digest && targets.length === 0)
          throw new HookcellError("digest-mismatch", `No such hook has the digest ${digest}.`, "See: hookcell log");

        applyDecision(session, action, targets, digest);
        const lines = [
          ...formatDecisions(
            session,
            successLabel,
            targets.filter((target) => typeof target !== "string"),
          ),
          ...targets.flatMap((target) => (typeof target === "string" ? `${successLabel} ${target}.` : [])),
        ];
        printLine(lines.join("\n") || "There are no hooks here.");
        for (const { declaration, trust, skip } of action === "revoke" && !digest ? resolveAllHooks(session) : []) {
          const stillRuns =
            !skip && trust !== "managed" && targets.some((target) => getTargetId(target) === declaration.id);
          if (stillRuns)
            printLine(
              `The policy allows ${declaration.id}, so it still runs. To turn it off: hookcell disable ${declaration.id}`,
            );
        }
        return 0;
      }),
  });
}
