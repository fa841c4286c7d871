import { getBoundary, isBoundaryId } from "../../../policies/boundaries.ts";
import type { Origin, PolicyDescription } from "../../../policies/description.ts";
import { DIALECTS } from "../../../schemas/dialects.ts";
import type { BoundaryResult } from "../../../schemas/generated/boundaries.js";
import type { Problem } from "../../../system/errors.ts";
import type { Comparison, Difference } from "../compare.ts";
import type { Report, ReportedExtension } from "../report.ts";
import { renderHookLink } from "./hooks.ts";
import {
  type Content,
  formatMinute,
  html,
  type Markup,
  renderBadge,
  renderChips,
  renderCode,
  renderNote,
  renderTable,
} from "./html.ts";

export function renderChangesTable({ since, gained, other }: Comparison): Markup {
  const createRow = (mark: Markup, { id, subject, change }: Difference): Content[] => [
    mark,
    html`${id !== null && renderHookLink(id)} ${renderCode(subject)}`,
    renderCode(change),
  ];
  const rows = [
    ...gained.map((difference) => createRow(renderBadge("danger", "more access"), difference)),
    ...other.map((difference) => createRow(renderBadge("quiet", "changed"), difference)),
  ];
  return html`${renderNote(`Access has ${gained.length > 0 ? "increased" : "not increased"} since the report of ${formatMinute(since)} UTC.`)}
${rows.length > 0 && renderTable("changes", ["Kind", "Subject", "Change"], rows)}`;
}

export function renderGatewayTable(gateways: Report["gateways"]): Markup {
  const levels = {
    none: [renderBadge("quiet", "not installed"), "The agent runs its hooks directly and does not call hookcell."],
    user: [
      renderBadge("good", "user"),
      "The agent calls hookcell, unless user or project settings disable the gateway.",
    ],
    managed: [renderBadge("info", "managed"), "Managed settings make the agent call hookcell."],
  } as const;
  const rows = gateways.map(({ agent, level, warnings, sessions }) => [
    DIALECTS[agent].title,
    levels[level][0],
    html`${levels[level][1]}${warnings.map((warning) => html`<div>${renderBadge("danger", "problem")} ${warning}</div>`)}`,
    sessions.bypassCount > 0
      ? renderBadge("danger", `${sessions.bypassCount} of ${sessions.count} never called the gateway`)
      : sessions.count,
  ]);
  return renderTable("agents", ["Agent", "Gateway", "Meaning", "Recent sessions"], rows);
}

export function renderProblemTable(problems: readonly Problem[]): Markup {
  const rows = problems.map(({ severity, file, line, message }) => [
    renderBadge(severity === "error" ? "danger" : "caution", severity),
    renderCode(line ? `${file}:${line}` : file),
    html`<bdi>${message}</bdi>`,
  ]);
  return renderTable("problems", ["Severity", "Location", "Problem"], rows);
}

export function renderExtensionTable(extensions: readonly ReportedExtension[]): Markup {
  const rows = extensions.map(({ name, kinds, commands }) => [
    html`<b>${name}</b>`,
    renderBadge("danger", "unsandboxed"),
    renderChips(kinds),
    renderChips(commands.map((command) => `/${command}`)),
  ]);
  return html`${renderNote("Extensions are built into hookcell's agent host, and run in the host process with its full privileges. Contributor kinds show when an extension is called, and do not limit its access. Config files, plugins and projects cannot add extensions.")}
${renderTable("extensions", ["Extension", "Access", "Contributor kinds", "Commands"], rows)}`;
}

export function renderPolicyTables({ settings, lists, ignored }: PolicyDescription): Markup {
  const renderOrigin = ({ source, file }: Origin): Markup =>
    html`${renderBadge(source === "managed" ? "info" : source === "user" ? "caution" : "quiet", source)} ${file !== null && renderCode(file)}`;
  const createRow = (entry: PolicyDescription["settings"][number]): Content[] => [
    renderCode(entry.key),
    entry.value === null ? "unset" : renderCode(JSON.stringify(entry.value)),
    renderOrigin(entry),
  ];
  const isNestedDefault = ({ source, key }: (typeof settings)[number]): boolean =>
    source === "default" && key.includes(".");
  const rows = [
    ...settings.filter((setting) => !isNestedDefault(setting)).map(createRow),
    ...Object.entries(lists).flatMap(([key, entries]) =>
      entries.map((entry) => [
        renderCode(key),
        renderCode("grants" in entry ? [entry.value, ...entry.grants].join(" ") : entry.value),
        renderOrigin(entry),
      ]),
    ),
    ...ignored.map(({ key, file }) => [
      renderCode(key),
      "Ignored: less strict than the managed policy.",
      renderOrigin({ source: "user", file }),
    ]),
  ];
  const headings = ["Setting", "Value", "Set by"];
  return html`${renderTable("policy", headings, rows)}
<details><summary class="defaults">Limits and log settings that have their defaults</summary>${renderTable("policy", headings, settings.filter(isNestedDefault).map(createRow))}</details>`;
}

export function renderBoundaryTable(results: readonly BoundaryResult[] | null): Markup {
  if (!results) return renderNote("The probes were not run. To run them: hookcell boundaries");
  const rows = results
    .toSorted((a, b) => Number(a.holds) - Number(b.holds))
    .map(({ id, claim, observed, holds, backend }) => [
      holds ? renderBadge("good", "holds") : renderBadge("danger", "fails"),
      html`${renderCode(id)} ${isBoundaryId(id) && getBoundary(id, backend).isLimitation && renderBadge("caution", "limit")}`,
      html`${claim}<div class="note">${observed}</div>`,
    ]);
  return html`${renderNote("Each probe ran on this machine, with real processes and a scripted model. A boundary marked “limit” shows that something is not contained.")}
${renderTable("boundaries", ["Result", "Boundary", "Claim and observed values"], rows)}`;
}
