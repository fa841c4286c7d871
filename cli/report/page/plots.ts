import { OUTCOMES } from "../../../schemas/verdict.ts";
import type { Activity } from "../activity.ts";
import { renderHookLink } from "./hooks.ts";
import { formatMinute, html, type Markup, renderCode, renderNote, renderTable } from "./html.ts";

// Horizontal coordinates are percentages, so a plot fits any width without scaling its text.
const formatPercent = (fraction: number): string => `${(fraction * 100).toFixed(2)}%`;
const formatCount = (value: number): string => value.toLocaleString("en-US");

const HEIGHT = 150;
const TOP = 8;
const MIN_COLUMN_COUNT = 24;
const MAX_PLOTTED_HOOKS = 40;

/**
 * Plots event counts over time, stacked by outcome. The most severe is at the base, where small counts stay visible.
 */
export function renderOutcomePlot({ spans, spanMs }: Activity["timeline"]): Markup {
  const sumCounts = (values: readonly (number | undefined)[]): number =>
    values.reduce<number>((total, n = 0) => total + n, 0);
  const maxCount = Math.max(...spans.map(({ outcomes }) => sumCounts(Object.values(outcomes))));
  const step = roundUpTickStep(maxCount / 4);
  const ticks = Array.from({ length: Math.ceil(maxCount / step) + 1 }, (_, index) => index * step);
  const scaleY = (events: number): number => TOP + HEIGHT * (1 - events / (ticks.at(-1) ?? 1));
  const width = 1 / Math.max(spans.length, MIN_COLUMN_COUNT);

  const grid = ticks.map(
    (tick) =>
      html`<line x2="100%" y1="${scaleY(tick)}" y2="${scaleY(tick)}"/><text class="y" x="-8" y="${scaleY(tick) + 4}">${formatCount(tick)}</text>`,
  );
  const bars = spans.flatMap(({ from, outcomes }, index) => {
    let stackedCount = 0;
    return OUTCOMES.toReversed().map((outcome) => {
      const events = outcomes[outcome] ?? 0;
      stackedCount += events;
      return (
        events > 0 &&
        html`<rect class="${outcome}" x="${formatPercent((index + 0.1) * width)}" width="${formatPercent(0.8 * width)}" y="${scaleY(stackedCount).toFixed(1)}" height="${(scaleY(0) - scaleY(events)).toFixed(1)}"><title>${formatMinute(from)}: ${events} ${outcome}</title></rect>`
      );
    });
  });
  const labelInterval = Math.ceil(1 / width / 3);
  const labels = spans.map(
    ({ from }, index) =>
      index % labelInterval === 0 &&
      html`<text x="${formatPercent((index + 0.1) * width)}" y="${scaleY(0) + 18}">${formatMinute(from).slice(5)}</text>`,
  );
  const legend = OUTCOMES.map(
    (outcome) =>
      html`<span><i class="${outcome}">&#x25a0;</i> ${outcome} ${formatCount(sumCounts(spans.map(({ outcomes }) => outcomes[outcome])))}</span>`,
  );
  const minutes = Math.round(spanMs / 60_000);
  const span = minutes < 60 ? `${minutes} min` : `${Math.round(minutes / 60)} h`;
  return html`<figure class="plot"><svg class="outcomes" width="100%" height="${TOP + HEIGHT + 24}" role="img" aria-label="Events by outcome over time">${grid}${bars}${labels}</svg>
<figcaption class="legend">${legend}<span>Events per ${span}, UTC</span></figcaption></figure>`;
}

/** Renders one strip plot per hook, slowest first, on a shared logarithmic scale. */
export function renderLatencyPlot(latencies: Activity["latencies"]): Markup {
  const hooks = latencies.toSorted((a, b) => (b.p99Ms ?? 0) - (a.p99Ms ?? 0)).slice(0, MAX_PLOTTED_HOOKS);
  const maxDurationMs = Math.max(100, ...hooks.flatMap(({ latestMs, p99Ms }) => [...latestMs, p99Ms ?? 0]));
  const decades = Math.ceil(Math.log10(maxDurationMs));
  const scaleX = (ms: number): string => formatPercent(Math.log10(Math.max(ms, 1)) / decades);
  const ticks = Array.from({ length: decades + 1 }, (_, power) => 10 ** power);
  const axis = ticks.map(
    (ms) => html`<text x="${scaleX(ms)}" y="12">${ms < 1000 ? `${ms} ms` : `${ms / 1000} s`}</text>`,
  );

  const rows = hooks.map(({ id, command, runs, refusals, failures, p50Ms, p99Ms, latestMs }) => {
    const grid = ticks.map((ms) => html`<line x1="${scaleX(ms)}" x2="${scaleX(ms)}" y2="32"/>`);
    // Jitter the points vertically by index, so that equal durations do not overlap.
    const dots = latestMs.map((ms, index) => html`<circle cx="${scaleX(ms)}" cy="${9 + ((index * 7) % 15)}" r="2.2"/>`);
    const marks = [p50Ms, p99Ms].map(
      (ms, index) =>
        ms !== null &&
        html`<line class="${index ? "p99" : "p50"}" x1="${scaleX(ms)}" x2="${scaleX(ms)}" y1="4" y2="28"/>`,
    );
    return [
      html`${renderHookLink(id)}<div class="clip">${renderCode(command)}</div>`,
      html`<svg class="strip" width="100%" height="32" role="img" aria-label="Durations of the latest runs">${grid}${dots}${marks}</svg>`,
      ...[p50Ms, p99Ms].map((ms) => (ms === null ? "–" : ms < 100 ? ms.toFixed(1) : formatCount(Math.round(ms)))),
      ...[runs, refusals, failures].map(formatCount),
    ];
  });
  const scale = html`<svg class="strip" width="100%" height="16" role="img" aria-label="Duration">${axis}</svg>`;
  return html`${renderTable("latency", ["Hook", scale, "p50 ms", "p99 ms", "Runs", "Refused", "Failed"], rows)}
<p class="legend"><span><i class="allow">&#x25cf;</i> one of the latest runs</span><span><i class="p50">&#x2503;</i> p50</span><span><i class="ask">&#x2503;</i> p99</span></p>
${latencies.length > hooks.length && renderNote(`The JSON has ${latencies.length - hooks.length} faster hooks.`)}`;
}

/** Rounds `value` up to 1, 2 or 5 times a power of ten. */
function roundUpTickStep(value: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}
