import { escapeControlCharacters } from "../../../system/escape.ts";

/** Trusted HTML. `html` escapes every interpolated value that is not a `Markup`. */
export class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type Content = Markup | string | number | false | null | undefined | readonly Content[];

/** Template tag that escapes `values` for element content and double-quoted attributes. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.map((part, index) => part + renderContent(values[index])).join(""));
}

/** Renders untrusted `text` with bidirectional isolation, and highlights its invisible characters. */
export function renderCode(text: string): Markup {
  const marked = text
    .split(/([^\x20-\x7e\n\t]+)/)
    .map((run) => (escapeControlCharacters(run) === run ? run : html`<mark>${run}</mark>`));
  return html`<code>${marked}</code>`;
}

export function renderTable(name: string, headings: readonly Content[], rows: readonly (readonly Content[])[]): Markup {
  return html`<div class="scroll" tabindex="0"><table class="${name}">
<thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
<tbody>${rows.map((cells) => html`<tr>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>\n`)}</tbody></table></div>`;
}

export type ColorVariant = "good" | "caution" | "danger" | "info" | "quiet";

export function renderBadge(variant: ColorVariant, text: string): Markup {
  return html`<span class="badge ${variant}">${text}</span>`;
}

export function renderChips(texts: readonly string[]): Markup[] {
  return texts.map((text) => html`<span class="chip">${renderCode(text)}</span>`);
}

/** Renders a shell command, which one click selects. */
export function renderCommand(command: string): Markup {
  return html`<span class="command">${renderCode(command)}</span>`;
}

/** Renders `entries` as a list. Those after the first `maxVisibleCount` are collapsed. */
export function renderList(entries: readonly Content[], maxVisibleCount = entries.length): Markup {
  const renderEntries = (part: readonly Content[]): Markup =>
    html`<ul class="entries">${part.map((entry) => html`<li>${entry}</li>`)}</ul>`;
  const collapsed = entries.slice(maxVisibleCount);
  return html`${renderEntries(entries.slice(0, maxVisibleCount))}${collapsed.length > 0 && html`<details><summary>${collapsed.length} more</summary>${renderEntries(collapsed)}</details>`}`;
}

export function renderNote(text: Content): Markup {
  return html`<p class="note">${text}</p>`;
}

/** Formats the UTC timestamp `iso` as `YYYY-MM-DD HH:MM`. */
export function formatMinute(iso: string): string {
  return iso.slice(0, 16).replace("T", " ");
}

function renderContent(value: Content): string {
  if (value instanceof Markup) return value.text;
  if (Array.isArray(value)) return value.map(renderContent).join("");
  if (value === false || value === null || value === undefined) return "";
  return escapeControlCharacters(String(value)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
