import { BASE_ACCESS, isCovered, parseGrant } from "../../../policies/grant-coverage.ts";
import { GRANTS } from "../../../policies/grants.ts";
import type { ReportedHook } from "../inventory.ts";
import { isRunning, type ReportUnit } from "../units.ts";
import { renderEventMatcher, renderHookLink, renderTrustBadge } from "./hooks.ts";
import { html, type Markup, renderCode, renderNote } from "./html.ts";
import { renderUnitLink } from "./units.ts";

const HEADINGS: Readonly<Record<string, string>> = {
  [BASE_ACCESS]: "Read project",
  "project-write": "Write project",
  approve: "Approve calls",
  rewrite: "Rewrite calls",
  network: "Network",
  env: "Read secrets",
  read: "Read paths",
  write: "Write paths",
  "read-target": "Read call targets",
  "git-write": "Write git",
  desktop: "Desktop",
  background: "Background",
  unsandboxed: "No sandbox",
};

/** Derived from `GRANTS`, so that every grant kind has a column. */
const KINDS = [BASE_ACCESS, ...new Set(Object.keys(GRANTS).map((grant) => parseGrant(grant)[0]))];

const MARKS = {
  yes: ["●", "granted"],
  some: ["◐", "granted for specific values"],
  unsandboxed: ["▲", "available because the hook is unsandboxed"],
  agent: ["◆", "the agent also runs the hook directly, unsandboxed"],
  pending: ["○", "granted after approval"],
} as const;

/** Renders a table with one row group per unit, one row per hook and one column per capability. */
export function renderCapabilityMatrix(units: readonly ReportUnit[]): Markup {
  const renderRow = (hook: ReportedHook): Markup => html`<tr class="${isRunning(hook) ? "" : "idle"}">
<th scope="row">${renderHookLink(hook.id)} ${renderEventMatcher(hook)}<div class="clip">${renderCode(hook.command)}</div></th>
<td class="trust">${renderTrustBadge(hook)}</td>${KINDS.map((kind) => renderCell(hook, kind))}</tr>\n`;
  const headings = KINDS.map((kind) => html`<th scope="col">${HEADINGS[kind] ?? kind}</th>`);
  // Each group repeats the headings, because a table of many hooks is several screens long.
  const rowGroups = units.map(
    (unit) =>
      unit.hooks.length > 0 &&
      html`<tbody><tr class="headings"><th scope="rowgroup" colspan="2">${renderUnitLink(unit)}</th>${headings}</tr>\n${unit.hooks.map(renderRow)}</tbody>`,
  );
  const legend = Object.entries(MARKS).map(
    ([name, [mark, meaning]]) => html`<span><i class="${name}">${mark}</i> ${meaning}</span>`,
  );
  return html`${renderNote("What each hook and MCP server can do when hookcell runs it. A hook that can approve or rewrite a call can act through the agent, outside its own sandbox.")}
<p class="legend">${legend}</p>
<div class="scroll" tabindex="0"><table class="matrix">
<colgroup><col><col><col span="${KINDS.length}"></colgroup>${rowGroups}</table></div>`;
}

function renderCell({ reach, pendingReach, runBareBy }: ReportedHook, kind: string): Markup {
  const filterByKind = (grants: readonly string[]): string[] => grants.filter((grant) => parseGrant(grant)[0] === kind);
  const [granted, pending] = [filterByKind(reach), filterByKind(pendingReach)];
  const isUnsandboxed = reach.includes("unsandboxed") && isCovered(kind, ["unsandboxed"]);
  const marks: (keyof typeof MARKS)[] = isUnsandboxed
    ? ["unsandboxed"]
    : granted.includes(kind)
      ? ["yes"]
      : granted.length > 0
        ? ["some"]
        : [];
  if (pending.length > 0 || (marks[0] !== "yes" && !isUnsandboxed && isCovered(kind, pendingReach)))
    marks.push("pending");
  if (runBareBy && kind === "unsandboxed") marks.push("agent");
  const icons = marks.map((name) => {
    const [mark, meaning] = MARKS[name];
    const label = [meaning, ...(name === "pending" ? pending : granted)].join("\n");
    return html`<i class="${name}" role="img" aria-label="${label}" title="${label}">${mark}</i>`;
  });
  return html`<td data-kind="${kind}">${icons}</td>`;
}
