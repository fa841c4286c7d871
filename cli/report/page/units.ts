import { DIALECTS, isAgent } from "../../../schemas/dialects.ts";
import { sha256 } from "../../../system/hash.ts";
import { formatCount } from "../../trust/layout.ts";
import type { Inventory } from "../inventory.ts";
import { hasHiddenText } from "../risk-findings.ts";
import { isAwaitingReview, type ReportUnit } from "../units.ts";
import { createCardRenderer } from "./hooks.ts";
import { type Content, html, type Markup, renderBadge, renderCode, renderCommand, renderNote } from "./html.ts";
import { renderAccessList, renderDenialList } from "./unit-columns.ts";

/** Renders one article per unit: what it may do, what it tried, the commands that decide, and its hooks. */
export function renderUnits(units: readonly ReportUnit[], pinnedFiles: Inventory["code"]): Markup {
  const renderCard = createCardRenderer(pinnedFiles);
  const articles = units.map((unit) => {
    const { hooks, denials, unsandboxed } = unit;
    const selector = hooks[0]?.unitSelector;
    const pendingCount = hooks.filter(isAwaitingReview).length;
    const hasUndecidedDenials = denials.some(({ state }) => state === "undecided");
    const containsHiddenText = hooks.some(hasHiddenText);
    const badges = [
      unsandboxed.length > 0 && renderBadge("danger", "outside the sandbox"),
      containsHiddenText && renderBadge("danger", "invisible characters"),
      hasUndecidedDenials && renderBadge("caution", "tried more than it may"),
      pendingCount > 0 && renderBadge("caution", `${pendingCount} to review`),
    ];
    const actions = [
      pendingCount > 0 && renderAction("Review", `hookcell trust ${selector}`),
      hasUndecidedDenials && renderAction("Grant or decline", `hookcell trust ${selector} --observed`),
    ];
    const body = html`<div class="columns"><div class="access"><h4>May do</h4>${renderAccessList(unit)}</div>
<div class="denials"><h4>Seen to try</h4>${renderDenialList(unit)}</div></div>${actions}
<details ${containsHiddenText && html`open`}><summary>${formatCount(hooks.length, "hook")}${pendingCount > 0 && ", with the code to review"}</summary>\n${hooks.map(renderCard)}</details>`;
    const className = unsandboxed.length > 0 ? "exposed" : actions.some(Boolean) ? "unreviewed" : "";
    return html`<article class="unit ${className}" id="${getAnchor(unit)}"><h3><span class="name">${renderCode(unit.label)}</span>${badges}</h3>
${renderOrigin(unit)}${hooks.length > 0 ? body : "It has no hooks, mods or MCP servers."}</article>\n`;
  });
  return html`${renderNote("Most urgent first. “Seen to try” lists what the sandbox denied: access that a grant allows is not recorded. After an edit, the approved copy runs until the edit is approved too.")}\n${articles}`;
}

export function renderUnitLink(unit: ReportUnit): Markup {
  return html`<a href="#${getAnchor(unit)}">${renderCode(unit.label)}</a>`;
}

function getAnchor({ path }: ReportUnit): string {
  return `unit-${sha256(path).slice(0, 12)}`;
}

function renderOrigin({ plugin, hooks }: ReportUnit): Markup {
  if (!plugin) return renderNote(`A ${hooks[0]?.source} config file`);
  const { id, enabledBy, root, digest, version, approvedVersion } = plugin;
  const titles = enabledBy.map((owner) => (isAgent(owner) ? DIALECTS[owner].title : owner));
  const parts: Content[] = [
    html`Plugin ${id !== null && renderCode(id)} enabled in ${titles.join(", ")}`,
    version === null && "no version",
    approvedVersion !== null && html`<b>the approved version is ${renderCode(approvedVersion)}</b>`,
    digest !== null && renderCode(digest.slice(0, 19)),
    renderCode(root),
  ];
  return renderNote(parts.filter(Boolean).map((part, index) => [index > 0 && " · ", part]));
}

function renderAction(label: string, command: string): Markup {
  return html`<p class="action">${label}: ${renderCommand(command)}</p>`;
}
