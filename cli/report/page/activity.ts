import type { Activity } from "../activity.ts";
import { renderHookLink } from "./hooks.ts";
import { formatMinute, html, type Markup, renderBadge, renderCode, renderNote, renderTable } from "./html.ts";
import { renderLatencyPlot, renderOutcomePlot } from "./plots.ts";

export function renderActivitySection({ trouble, timeline, latencies, notable, approvals }: Activity): Markup {
  if (trouble) return renderNote(trouble);
  const refusals = notable.map(({ at, id, event, subject, status, cause, reason, stderr }) => [
    formatMinute(at),
    renderHookLink(id),
    html`${event} ${renderCode(subject)}`,
    renderBadge(status === "failed" ? "caution" : "danger", cause ? `${status}: ${cause}` : status),
    renderCode(((status === "failed" ? stderr || reason : reason) ?? "").slice(0, 400)),
  ]);
  const decisions = approvals.map(({ at, id, action, command, grants }) => [
    formatMinute(at),
    renderHookLink(id),
    renderBadge(action === "trust" || action === "enable" ? "good" : "caution", action),
    renderCode(command ?? ""),
    grants.map((grant) => html`<span class="chip">${renderCode(grant)}</span>`),
  ]);
  return html`${
    latencies.length === 0
      ? renderNote("No hook has run in this project yet.")
      : html`<h3>Decisions</h3>${renderOutcomePlot(timeline)}<h3>Latency</h3>${renderLatencyPlot(latencies)}`
  }
${refusals.length > 0 && html`<h3>Latest refusals and failures</h3>${renderTable("log", ["UTC", "Hook", "Event", "Result", "Reason"], refusals)}`}
${decisions.length > 0 && html`<h3>Latest approvals</h3>${renderTable("log", ["UTC", "Hook", "Action", "Command", "Grants"], decisions)}`}`;
}
