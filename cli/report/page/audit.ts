import { describeAuditChange } from "../../../policies/audit-changes.ts";
import type { AuditSummary } from "../../policy/audit.ts";
import { html, type Markup, renderChips, renderCode, renderList, renderNote, renderTable } from "./html.ts";

const MAX_VISIBLE_CHANGES = 6;

/** Renders what enforcing would change, and the policy file that prevents it. */
export function renderAuditSection({ hooks, policy }: AuditSummary): Markup {
  const affected = hooks.filter(({ changes }) => changes.length > 0);
  const note = renderNote(
    `Enforcing would affect ${affected.length} of the ${hooks.length} hook versions that ran in audit mode.`,
  );
  if (affected.length === 0) return note;
  const rows = affected.map(({ plugin, source, event, command, runCount, changes, grants }) => [
    html`<b>${renderCode(plugin ?? `${source} hook`)}</b> ${event}<div class="note">${renderCode(command)}</div>`,
    renderList(
      changes.map(
        (change) =>
          html`${renderCode(describeAuditChange(change))} <small>${change.runCount} of ${runCount} runs</small>`,
      ),
      MAX_VISIBLE_CHANGES,
    ),
    renderChips(grants),
  ]);
  return html`${note}${renderTable("stacked", ["Hook", "If enforced, it", "Grants that it needs"], rows)}
<details><summary>Policy entries that prevent these changes</summary>
${renderNote("Review them first: they grant whatever the hooks did. Then save them in /etc/hookcell/policy.d.")}
<pre class="command">${renderCode(policy)}</pre></details>`;
}
