import type { FileChange } from "../../../hooks/analysis/changes.ts";
import { DIALECTS } from "../../../schemas/dialects.ts";
import type { Trust } from "../../../schemas/verdict.ts";
import type { Inventory, ReportedHook } from "../inventory.ts";
import { hasHiddenText } from "../risk-findings.ts";
import {
  type ColorVariant,
  type Content,
  html,
  type Markup,
  renderBadge,
  renderChips,
  renderCode,
  renderNote,
} from "./html.ts";

const TRUST_COLORS: Readonly<Record<Trust, ColorVariant>> = {
  managed: "info",
  trusted: "good",
  modified: "caution",
  untrusted: "caution",
  disabled: "quiet",
};

const MAX_LISTED_FILES = 200;

/** Returns a function that renders a hook's card. A card is expanded if it has hidden text or the first copy of a diff. */
export function createCardRenderer(pinnedFiles: Inventory["code"]): (hook: ReportedHook) => Markup {
  const firstIdByKey = new Map<string, string>();
  /** Renders the content for `key` at the first hook that uses it, and a link to that hook afterwards. */
  const renderOnce = (key: string, id: string, renderContent: () => Content): Content => {
    const first = firstIdByKey.get(key);
    if (first === undefined) firstIdByKey.set(key, id);
    return first === undefined ? renderContent() : renderNote(html`The same as for ${renderHookLink(first)}.`);
  };

  return (hook) => {
    const { id, pinned, pending, runningDigest, digest } = hook;
    const hasNewDiff = pending.some((change) => !firstIdByKey.has(JSON.stringify(change)));
    const renderLines = (texts: readonly string[]): Content[] =>
      texts.map((text) => html`<div>${renderCode(text)}</div>`);
    const pins = pinned.map(
      ({ path, hash }) =>
        html`<div>${renderCode(path)}</div>${renderOnce(hash, id, () => renderFileList(pinnedFiles[hash] ?? []))}`,
    );
    const fields: [string, Content[]][] = [
      ["Command", renderLines([hook.command])],
      ["Declared in", renderLines([hook.file])],
      ["Access", hook.skip ? [`None: hookcell skips this hook (${hook.skip}).`] : renderChips(hook.reach)],
      [
        "Outside hookcell",
        hook.runBareBy
          ? [
              `${DIALECTS[hook.runBareBy].title} runs the version on disk directly and unsandboxed, if the agent trusts the hook.`,
            ]
          : [],
      ],
      ["Approval adds", renderChips(hook.pendingReach)],
      ["Variables", renderChips(hook.variables)],
      ["Pinned", pins],
      ["Not pinned", renderLines(hook.unpinned)],
      ["Version that runs", renderLines(runningDigest ? [runningDigest] : [])],
      ["Version on disk", renderLines(runningDigest === digest || hook.removed ? [] : [digest])],
      [
        "Awaits review",
        hook.removed
          ? [
              "The hook was removed from its config file. Until the removal is approved, the hook still runs but can only refuse.",
            ]
          : [],
      ],
      ["Awaits review", pending.map((change) => renderOnce(JSON.stringify(change), id, () => renderDiff(change)))],
    ];
    const isExpanded = hasNewDiff || hasHiddenText(hook);
    return html`<details class="card" ${isExpanded && html`open`}>
<summary><span class="id">${id}</span> ${renderTrustBadge(hook)} <span class="when">${renderEventMatcher(hook)}</span><span class="clip">${renderCode(hook.command)}</span></summary>
<dl id="hook-${id}">${fields.map(([label, values]) => values.length > 0 && html`<dt>${label}</dt><dd>${values}</dd>`)}</dl></details>\n`;
  };
}

export function renderHookLink(id: string): Markup {
  return html`<a class="id" href="#hook-${id}">${id}</a>`;
}

export function renderTrustBadge({ trust, removed, skip }: ReportedHook): Markup {
  if (skip === "unsupported" || skip === "managed-only") return renderBadge("quiet", skip);
  return renderBadge(TRUST_COLORS[trust], removed ? "removed" : trust);
}

export function renderEventMatcher({ event, matcher }: ReportedHook): Markup {
  return html`${event} ${matcher !== null && renderCode(matcher)}`;
}

function renderFileList(files: Inventory["code"][string]): Markup {
  const items = files
    .slice(0, MAX_LISTED_FILES)
    .map(({ name, hash }) => html`<li><span class="id">${hash.slice(0, 12)}</span> ${renderCode(name)}</li>`);
  const omittedCount = files.length - items.length;
  return html`<details ${files.length <= 8 && html`open`}><summary>${files.length} ${files.length === 1 ? "file" : "files"}</summary>
<ul class="files">${items}${omittedCount > 0 && html`<li>The JSON lists ${omittedCount} more.</li>`}</ul></details>`;
}

function renderDiff({ path, kind, lines }: FileChange): Markup {
  const classes: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };
  const body = lines.map(
    (line) => html`<div class="${classes[line.charAt(0)]}">${renderCode(line.replace(/\r$/, ""))}</div>`,
  );
  return html`<figure class="diff"><figcaption>${renderCode(path)} ${kind}</figcaption>
${body.length > 0 ? body : html`<div class="hunk">No text is shown: the file is empty, binary or a .env file, or only its mode changed.</div>`}</figure>`;
}
