import { BASE_ACCESS, parseGrant } from "../../../policies/grant-coverage.ts";
import { GRANTS } from "../../../policies/grants.ts";
import { formatCount } from "../../trust/layout.ts";
import type { ReportedDenial } from "../denials.ts";
import type { ReportUnit } from "../units.ts";
import { renderHookLink } from "./hooks.ts";
import { html, type Markup, renderBadge, renderChips, renderCode, renderList } from "./html.ts";

const MAX_VISIBLE_ENTRIES = 10;

/** The description of each grant, keyed by `KIND`, or by `KIND:` if it takes a value. */
const DESCRIPTIONS = new Map([
  [BASE_ACCESS, "read the project, without its secret files"],
  ...Object.entries(GRANTS).map(([grant, description]) => [grant.replace(/:.*/, ":"), description] as const),
]);

/** Lists each grant that some hook of `unit` has, then each grant that approval would add. */
export function renderAccessList({ hooks }: ReportUnit): Markup {
  const sandboxedHooks = hooks.filter(({ unsandboxedCause }) => !unsandboxedCause);
  const unsandboxedCount = hooks.length - sandboxedHooks.length;
  const renderShare = (hookCount: number): Markup | false =>
    hookCount < hooks.length && html` <small>(${hookCount} of ${hooks.length} hooks)</small>`;
  const renderGrants = (field: "reach" | "pendingReach", badge?: Markup): Markup[] =>
    Array.from(
      Map.groupBy(
        sandboxedHooks.flatMap((hook) => hook[field]),
        (grant) => grant,
      ),
      ([grant, { length }]) => {
        const [kind, value] = parseGrant(grant);
        const description = DESCRIPTIONS.get(value === undefined ? kind : `${kind}:`);
        return html`${badge} ${renderChips([grant])}${description}${renderShare(length)}`;
      },
    );
  const entries = [
    ...(unsandboxedCount > 0
      ? [html`${renderBadge("danger", "everything")} that the user may${renderShare(unsandboxedCount)}`]
      : []),
    ...renderGrants("reach"),
    ...renderGrants("pendingReach", renderBadge("caution", "if approved")),
  ];
  return renderList(entries.length > 0 ? entries : ["Nothing, since no hook runs."]);
}

/** Lists the denials of `unit`. Undecided ones come first, starting with those that no grant allows. */
export function renderDenialList({ hooks, denials, runCount, unsandboxed }: ReportUnit): Markup {
  const getRank = ({ state, grant }: ReportedDenial): number => (state !== "undecided" ? 2 : grant === null ? 0 : 1);
  const groups = Map.groupBy(
    denials.toSorted((a, b) => getRank(a) - getRank(b)),
    ({ operation, target, state }) => `${state} ${operation} ${target}`,
  );
  const entries = [...groups.values()].flatMap(([denial, ...duplicates]) =>
    denial ? renderDenial(denial, duplicates.length) : [],
  );
  const isUnobserved = hooks.every(({ unsandboxedCause, skip }) => unsandboxedCause || skip);
  const emptyText =
    unsandboxed.length > 0 && isUnobserved
      ? "Unknown: nothing is observed outside the sandbox."
      : runCount > 0
        ? `No denial in ${formatCount(runCount, "run")}.`
        : "Unknown: it has not run in this project.";
  return renderList(entries.length > 0 ? entries : [html`<small>${emptyText}</small>`], MAX_VISIBLE_ENTRIES);
}

function renderDenial({ id, operation, target, grant, state }: ReportedDenial, otherHookCount: number): Markup {
  const badge = {
    undecided: renderBadge(grant === null ? "danger" : "caution", "denied"),
    granted: renderBadge("info", "since granted"),
    declined: renderBadge("quiet", "declined"),
  }[state];
  const remedy = grant === null ? "no grant is offered" : html`needs ${renderCode(grant)}`;
  return html`${badge} ${operation} ${renderCode(target)} <small>${state === "undecided" && html`${remedy} &middot; `}${renderHookLink(id)}${otherHookCount > 0 && ` and ${otherHookCount} more`}</small>`;
}
