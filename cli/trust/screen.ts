import { formatCommandLine, formatEventLabel } from "../../hooks/discovery/declaration.ts";
import { flattenDefinition } from "../../hooks/discovery/flat-definition.ts";
import { MANIFESTS } from "../../hooks/discovery/plugin.ts";
import { formatUnitSelector, getUnitPath } from "../../hooks/discovery/review-unit.ts";
import type { AnyResolved } from "../../hooks/session/resolve-hook.ts";
import type { CodeManifest } from "../../hooks/trust/code.ts";
import { hasSameDefinition } from "../../hooks/trust/guards.ts";
import { escapeLine } from "../../system/escape.ts";
import { colorizeText } from "../terminal.ts";
import { formatAccessFields } from "./access-fields.ts";
import { formatCount, formatField, formatLabel, limitLines, shortenText, wrapText } from "./layout.ts";
import type { Review } from "./prepare-review.ts";
import { formatSection } from "./unit-code.ts";

/** Up to this many hooks of a unit are shown with all their fields. More get one line each. */
const MAX_DETAILED_HOOKS = 2;
/** More hooks than this get one line for each event. */
const MAX_LISTED_HOOKS = 12;
/** The lines of code or diff on a screen without `--full`. */
const MAX_INLINE_LINES = 16;

/** `brief` is for a long series of screens. It omits digests and pins, and gives a short hook one line. */
export type DetailLevel = "brief" | "normal" | "full";

/** Formats the screen of `review`. The access fields come last, so that they are visible at the question. */
export function formatScreen(review: Review, level: DetailLevel): string[] {
  const isFull = level === "full";
  const { hooks, declaration, isApprovedElsewhere } = review;
  const paths = new Set(hooks.map((hook) => getUnitPath(hook.declaration)));
  return [
    "",
    ...wrapText(formatHeading(review), 0).map((line) => colorizeText("bold", line)),
    ...formatField("from", declaration.plugin || isApprovedElsewhere ? [...paths] : []),
    ...(isFull ? formatDetails(review) : [...formatHookSummaries(review, level), ...formatCodeSummary(review)]),
    ...formatAccessFields(review, isFull),
  ];
}

/** Formats every declaration, and all of the code or its diff. */
export function formatDetails(review: Review): string[] {
  return [
    ...review.hooks.flatMap((hook) => formatHookDetails(review, hook)),
    ...review.sections.flatMap(formatSection),
  ];
}

function formatHeading(review: Review): string {
  const { hooks, declaration, label, isApprovedElsewhere } = review;
  const count = formatCount(hooks.length, "hook");
  if (isApprovedElsewhere) return `This project has ${count} identical to what you approved in another directory`;
  const previous = hooks.find(({ trust }) => trust === "modified")?.approval;
  const versions = [previous?.code, hooks.find(({ removed }) => !removed)?.current.code].flatMap(
    (code) => (code && declaration.plugin && readPluginVersion(review, code)) ?? [],
  );
  const state = previous ? "changed" : hooks.every(({ trust }) => trust === "trusted") ? "approved" : "new";
  const name = declaration.plugin
    ? [label, ...[[...new Set(versions)].join(" -> ")].filter(Boolean)]
    : [`${declaration.source} file`, label];
  return `${name.join(" ").replace(/^./, (letter) => letter.toUpperCase())}: ${count}, ${state}`;
}

function readPluginVersion({ code }: Review, manifest: CodeManifest): string | undefined {
  const text = code
    .tryStep("The diff", () => code.readSources(manifest))
    ?.find(({ path }) => MANIFESTS.some(([, name]) => path === `{plugin}/${name}`))?.text;
  return /"version"\s*:\s*"([\w.+-]{1,40})"/.exec(text ?? "")?.[1];
}

function formatHookSummaries(review: Review, level: DetailLevel): string[] {
  const { hooks } = review;
  const isShort = ({ declaration }: AnyResolved): boolean =>
    wrapText(formatCommandLine(declaration.definition), 13).length <= 8;
  if (hooks.length <= MAX_DETAILED_HOOKS && hooks.every(isShort))
    return level === "brief"
      ? formatField("hooks", hooks.map(formatCompleteHookLine))
      : hooks.flatMap((hook) => formatHookDetails(review, hook));
  const isUnchanged = ({ trust, approval, current, removed }: AnyResolved): boolean =>
    trust === "modified" && !removed && approval !== undefined && hasSameDefinition(approval, current);
  const unchangedCount = hooks.filter(isUnchanged).length;
  const listedHooks = hooks.filter((hook) => !isUnchanged(hook));
  const lines = listedHooks.length > MAX_LISTED_HOOKS ? formatEventLines(listedHooks) : listedHooks.map(formatHookLine);
  return formatField("hooks", [
    ...lines,
    unchangedCount > 0 ? `${unchangedCount} with unchanged commands and options` : "",
  ]);
}

function formatHookLine(hook: AnyResolved): string {
  const { id, definition } = hook.declaration;
  const prefix = `${id.slice(0, 6)} ${hook.removed ? "removed: " : ""}${escapeLine(formatTrigger(hook), 28)}  `;
  return prefix + shortenText(formatCommandLine(definition), prefix.length);
}

/** Unlike `formatHookLine`, shortens nothing and includes the options. */
function formatCompleteHookLine(hook: AnyResolved): string {
  const { id, definition } = hook.declaration;
  const options = formatOptions(hook);
  const trigger = `${hook.removed ? "removed: " : ""}${formatTrigger(hook)}${options && ` (${options})`}`;
  return `${id.slice(0, 6)} ${trigger}  ${formatCommandLine(definition)}`;
}

/** Formats one line for each event, with the last script that each command names. */
function formatEventLines(hooks: readonly AnyResolved[]): string[] {
  const getLabel = ({ removed, declaration }: AnyResolved): string =>
    removed ? "removed" : formatEventLabel(declaration.definition);
  return Array.from(Map.groupBy(hooks, getLabel), ([label, group]) => {
    const names = group.map(({ declaration: { definition } }) => {
      const command = formatCommandLine(definition);
      return command.match(/(?<=\/)[\w.-]+\.\w+\b/g)?.at(-1) ?? command;
    });
    const prefix = `${label} (${group.length})  `;
    return prefix + shortenText([...new Set(names)].join(", "), prefix.length);
  });
}

function formatHookDetails({ code }: Review, hook: AnyResolved): string[] {
  const { id, definition } = hook.declaration;
  const header = [
    ...formatField("hook", [`${id}  ${hook.removed ? "removed" : hook.trust}  ${formatTrigger(hook)}`]),
    ...formatField("command", [formatCommandLine(definition)]),
  ];
  if (hook.removed) return header;
  const pins = hook.current.code.pins.map(({ path, isFolder }) => code.resolvePath(hook, path) + (isFolder ? "/" : ""));
  return [
    ...header,
    ...formatField("options", [formatOptions(hook)]),
    // One line, so that it can be copied.
    formatLabel("digest") + hook.digest,
    ...formatField("pinned", hook.declaration.plugin ? [] : pins),
  ];
}

function formatOptions({ declaration: { definition } }: AnyResolved): string {
  const { timeoutMs, onFailure, async, env } = flattenDefinition(definition);
  const options = [
    timeoutMs && `timeout ${timeoutMs / 1000} s`,
    onFailure && `on failure ${onFailure}`,
    async && "async",
    ...Object.entries(env).map((entry) => entry.join("=")),
  ];
  return options.filter(Boolean).join(", ");
}

function formatTrigger({ declaration: { definition } }: AnyResolved): string {
  const { matcher, if: condition } = flattenDefinition(definition);
  return [formatEventLabel(definition), matcher, condition && `if ${condition}`].filter(Boolean).join(" ");
}

/** Shows the leading sections that fit in `MAX_INLINE_LINES`, and counts the others. */
function formatCodeSummary({ sections, declaration, hooks, isApprovedElsewhere }: Review): string[] {
  if (isApprovedElsewhere || hooks.every(({ trust }) => trust === "trusted")) return [];
  const lines: string[] = [];
  const remaining = [...sections];
  for (const section of sections) {
    const isLong = section.lines.length > MAX_INLINE_LINES || section.lines.some(({ length }) => length > 400);
    if (isLong || (section.kind === "file" && !section.isReachable)) break;
    const formatted = formatSection(section);
    if (lines.length + formatted.length > MAX_INLINE_LINES) break;
    lines.push(...formatted);
    remaining.shift();
  }
  if (remaining.length === 0) return lines;
  const changes = remaining.flatMap(({ name, kind }) => (kind === "file" ? [] : shortenText(`${name} (${kind})`)));
  return [
    ...lines,
    ...formatField("changed", limitLines(changes, 5)),
    ...formatField("not shown", [
      `${formatCount(remaining.length, "file")}: hookcell trust ${formatUnitSelector(declaration)} --full`,
    ]),
  ];
}
