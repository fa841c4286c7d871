import type { Report } from "../report.ts";
import { listRiskFindings } from "../risk-findings.ts";
import { groupByUnit, isAwaitingReview, isRunning } from "../units.ts";
import { renderActivitySection } from "./activity.ts";
import { renderAuditSection } from "./audit.ts";
import { renderDocument, renderTiles, type Tile } from "./document.ts";
import { formatMinute, html, type Markup, renderCode, renderNote } from "./html.ts";
import { renderCapabilityMatrix } from "./matrix.ts";
import {
  renderBoundaryTable,
  renderChangesTable,
  renderExtensionTable,
  renderGatewayTable,
  renderPolicyTables,
  renderProblemTable,
} from "./tables.ts";
import { renderUnits } from "./units.ts";
import { renderUnsandboxedSection } from "./unsandboxed.ts";

export function renderPage(report: Report): string {
  const { comparison, problems, hooks } = report;
  const units = groupByUnit(report);
  return renderDocument(`hookcell report: ${report.project}`, renderOverview(report), [
    ["outside", "Outside the sandbox", renderUnsandboxedSection(units)],
    ["audit", "If enforced", report.audit && renderAuditSection(report.audit)],
    ["changes", "Changes", comparison && renderChangesTable(comparison)],
    [
      "hooks",
      "Plugins and files",
      units.length > 0 ? renderUnits(units, report.code) : renderNote("No hook is declared here."),
    ],
    ["reach", "Access", hooks.length > 0 && renderCapabilityMatrix(units)],
    ["agents", "Agents", renderGatewayTable(report.gateways)],
    ["problems", "Problems", problems.length > 0 && renderProblemTable(problems)],
    ["extensions", "Extensions", renderExtensionTable(report.extensions)],
    ["policy", "Policy", renderPolicyTables(report.policy)],
    ["activity", "Activity", renderActivitySection(report.activity)],
    ["boundaries", "Boundaries", renderBoundaryTable(report.boundaries)],
  ]);
}

function renderOverview(report: Report): Markup {
  const { project, machine, at, version, hooks, sandbox, boundaries } = report;
  const passedCount = boundaries?.filter(({ holds }) => holds).length;
  const pendingCount = hooks.filter(isAwaitingReview).length;
  const unsandboxedCount = hooks.filter(({ unsandboxedCause }) => unsandboxedCause).length;
  const tiles: Tile[] = [
    ["Outside the sandbox", unsandboxedCount, unsandboxedCount > 0 ? "danger" : "good"],
    [sandbox.backend ? "Sandbox (Landlock)" : "Sandbox", sandbox.state, sandbox.state === "works" ? "good" : "danger"],
    ["Hooks that run", `${hooks.filter(isRunning).length} of ${hooks.length}`, "quiet"],
    ["Awaiting review", pendingCount, pendingCount > 0 ? "caution" : "quiet"],
    boundaries
      ? [
          "Boundaries that hold",
          `${passedCount} of ${boundaries.length}`,
          passedCount === boundaries.length ? "good" : "danger",
        ]
      : ["Boundaries", "not run", "quiet"],
  ];
  const findings = listRiskFindings(report).map(
    ({ level, section, text }) => html`<li class="${level}"><a href="#${section}">${text}</a></li>`,
  );
  return html`<header>
<h1>Security report</h1>
<p class="project">${renderCode(project)}</p>
${renderNote(`${formatMinute(at)} UTC · ${machine} · hookcell ${version}`)}
${renderTiles(tiles)}
${findings.length > 0 && html`<ul class="concerns">${findings}</ul>`}
</header>`;
}
