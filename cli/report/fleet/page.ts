import { formatCount } from "../../trust/layout.ts";
import { renderAuditSection } from "../page/audit.ts";
import { renderDocument, renderTiles } from "../page/document.ts";
import {
  type Content,
  formatMinute,
  html,
  type Markup,
  renderBadge,
  renderChips,
  renderCode,
  renderList,
  renderNote,
  renderTable,
} from "../page/html.ts";
import { type FleetMachine, type FleetPlugin, type FleetReport, hasConflictingDigest } from "./merge.ts";

const MAX_VISIBLE_MACHINES = 8;
const MAX_VISIBLE_DENIALS = 5;

export function renderFleetPage({ at, version, machines, plugins, audit, duplicates, rejected }: FleetReport): string {
  const bypassing = machines.filter(({ bypasses }) => bypasses.length > 0);
  const unsandboxedCount = machines.filter((machine) => machine.unsandboxedCount > 0).length;
  const pluginsByName = Map.groupBy(plugins, ({ name }) => name);
  const header = html`<header><h1>Fleet report</h1>
${renderNote(`${formatMinute(at)} UTC · hookcell ${version} · ${formatCount(duplicates.length, "duplicate or superseded report")} ignored`)}
${renderTiles([
  ["Machines", machines.length, "quiet"],
  ["Bypass the gateway", bypassing.length, bypassing.length > 0 ? "danger" : "good"],
  ["Run unsandboxed code", unsandboxedCount, unsandboxedCount > 0 ? "danger" : "good"],
  ["Plugins", pluginsByName.size, "quiet"],
  ["Rejected files", rejected.length, rejected.length > 0 ? "caution" : "quiet"],
])}</header>`;
  return renderDocument("hookcell fleet report", header, [
    ["bypasses", "Gateway bypasses", renderBypassTable(bypassing)],
    ["audit", "If enforced", audit && renderAuditSection(audit)],
    [
      "rejected",
      "Rejected files",
      rejected.length > 0 &&
        renderList(
          rejected.map(({ message }) => renderCode(message)),
          10,
        ),
    ],
    [
      "plugins",
      "Plugins",
      plugins.length > 0 && Array.from(pluginsByName, ([name, versions]) => renderPlugin(name, versions)),
    ],
    ["machines", "Machines", renderMachineTable(machines)],
  ]);
}

/** Renders one row for each kind of bypass. Reasons that differ only in their counts are one kind. */
function renderBypassTable(machines: readonly FleetMachine[]): Markup {
  if (machines.length === 0) return renderNote("No report shows that an agent bypasses the gateway.");
  const entries = machines.flatMap(({ name, bypasses }) => bypasses.map((bypass) => ({ name, ...bypass })));
  const kinds = Map.groupBy(entries, ({ agent, reason }) => `${agent} ${reason.replace(/\d+ \w+|\d+|\/\S+/g, "")}`);
  const rows = [...kinds.values()]
    .sort((a, b) => b.length - a.length)
    .map((group) => [
      group[0]?.agent,
      html`${group[0]?.reason} ${new Set(group.map(({ reason }) => reason)).size > 1 && html`<small>(on the first machine)</small>`}`,
      renderMachineNames([...new Set(group.map(({ name }) => name))]),
    ]);
  return renderTable("stacked", ["Agent", "Evidence", "Machines"], rows);
}

function renderPlugin(name: string, versions: readonly FleetPlugin[]): Markup {
  const rows = versions.map((plugin) => {
    const { version, digest, machines, unsandboxedOn, awaitingReviewOn, grants, denials } = plugin;
    const attempts = denials.map(
      ({ attempt, machineCount }) =>
        html`${renderCode(attempt)} <small>${formatCount(machineCount, "machine")}</small>`,
    );
    return [
      html`<b>${version === null ? "Version unknown" : renderCode(version)}</b>
${hasConflictingDigest(plugin, versions) && renderBadge("caution", "several digests")}<div class="note">${renderCode(digest ?? "no hooks")}</div>`,
      [
        renderMachineNames(machines),
        renderCollapsedNames(renderBadge("danger", `${unsandboxedOn.length} outside the sandbox`), unsandboxedOn),
        renderCollapsedNames(renderBadge("caution", `${awaitingReviewOn.length} awaiting review`), awaitingReviewOn),
      ],
      [
        unsandboxedOn.length > 0 && html`<div>${renderBadge("danger", "everything")} that the user may</div>`,
        renderChips(grants),
      ],
      renderList(attempts, MAX_VISIBLE_DENIALS),
    ];
  });
  return html`<h3 class="name">${renderCode(name)}</h3>${renderTable("stacked", ["Version and digest", "Machines", "May do, on any machine", "Seen to try"], rows)}\n`;
}

function renderMachineNames(names: readonly string[]): Content {
  if (names.length <= MAX_VISIBLE_MACHINES) return renderChips(names);
  return renderCollapsedNames(formatCount(names.length, "machine"), names);
}

function renderCollapsedNames(summary: Content, names: readonly string[]): Content {
  return names.length > 0 && html`<details><summary>${summary}</summary>${renderChips(names)}</details>`;
}

function renderMachineTable(machines: readonly FleetMachine[]): Markup {
  const rows = machines.flatMap(({ name, bypasses, unsandboxedCount, reports }) =>
    reports.map(({ at, user, project, hookcellVersion, sandbox }) => [
      renderCode(name),
      [
        bypasses.length > 0 && renderBadge("danger", "bypasses the gateway"),
        sandbox !== "works" && renderBadge("danger", `sandbox ${sandbox}`),
        unsandboxedCount > 0 && renderBadge("danger", `${unsandboxedCount} unsandboxed`),
      ].map((badge) => [badge, " "]),
      renderCode([user ?? [], project].flat().join(" ")),
      renderCode(hookcellVersion),
      formatMinute(at),
    ]),
  );
  return renderTable("machines", ["Machine", "Findings", "User and project", "hookcell", "Reported, UTC"], rows);
}
