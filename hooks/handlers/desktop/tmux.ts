import { filterArguments } from "./arguments.ts";

const TARGET = { short: "t", value: /^[\w%@$:.-]*$/ };
const TEXT = /^\P{Cc}*$/u;

/** The formats that identify the session's own pane. Others run commands, or read variables, buffers and other panes. */
const ALLOWED_FORMAT =
  /#[DIPSW#]|#\{(session_(name|id|attached)|window_(name|id|index|active)|pane_(id|index|active))\}/g;

type ArgumentBuilder = (args: readonly string[], pane: string | undefined) => string[] | undefined;

const BUILDERS = new Map<string, ArgumentBuilder>([
  ["rename-window", buildRenameWindow],
  ["renamew", buildRenameWindow],
  ["select-pane", buildPaneTitle],
  ["selectp", buildPaneTitle],
  ["display-message", buildDisplayMessage],
  ["display", buildDisplayMessage],
  ["set-window-option", buildAutomaticRename],
  ["setw", buildAutomaticRename],
]);

/** Returns the arguments for one tmux command, or `undefined` if `args` is not allowed. `pane` is the session's pane. */
export function buildTmuxArguments(args: readonly string[], pane: string | undefined): string[] | undefined {
  // tmux starts another command after an argument that ends in a semicolon.
  if (args.some((argument) => argument.endsWith(";"))) return undefined;
  return BUILDERS.get(args[0] ?? "")?.(args.slice(1), pane);
}

function buildRenameWindow(args: readonly string[], pane: string | undefined): string[] | undefined {
  const parsed = parseTargetArguments(args, pane, {});
  const [name, ...extra] = parsed?.positionals ?? [];
  if (!parsed || name === undefined || extra.length > 0 || !isSafeFormat(name)) return undefined;
  return ["rename-window", ...parsed.targetArguments, "--", name];
}

function buildPaneTitle(args: readonly string[], pane: string | undefined): string[] | undefined {
  const parsed = parseTargetArguments(args, pane, { title: { short: "T", value: TEXT } });
  const title = parsed?.values.get("title");
  if (!parsed || title === undefined || parsed.positionals.length > 0 || !isSafeFormat(title)) return undefined;
  return ["select-pane", ...parsed.targetArguments, "-T", title];
}

function buildDisplayMessage(args: readonly string[], pane: string | undefined): string[] | undefined {
  const parsed = parseTargetArguments(args, pane, { print: { short: "p" }, format: { short: "F", value: TEXT } });
  const [format = parsed?.values.get("format"), ...extra] = parsed?.positionals ?? [];
  if (!parsed || parsed.target !== pane || !format || extra.length > 0) return undefined;
  // tmux applies strftime first, where a conversion that expands to nothing would hide a format from `isSafeFormat`.
  if (/%(?! |$)/.test(format) || !isSafeFormat(format)) return undefined;
  const printFlag = parsed.values.has("print") ? ["-p"] : [];
  return ["display-message", ...printFlag, ...parsed.targetArguments, "--", format];
}

/** `rename-window` turns `automatic-rename` off, so hooks turn it on again to restore the name. */
function buildAutomaticRename(args: readonly string[], pane: string | undefined): string[] | undefined {
  const parsed = parseTargetArguments(args, pane, {});
  if (!parsed || !/^automatic-rename,(on|off)$/.test(parsed.positionals.join())) return undefined;
  return ["set-window-option", ...parsed.targetArguments, "automatic-rename", parsed.positionals.at(-1) ?? ""];
}

function parseTargetArguments(
  args: readonly string[],
  pane: string | undefined,
  rules: Parameters<typeof filterArguments>[1],
) {
  const parsed = filterArguments(args, { ...rules, target: TARGET });
  if (!parsed || parsed.hasRejectedValue) return undefined;
  const values = new Map(parsed.options.map(({ name, value }) => [name, value]));
  const target = values.get("target") || pane;
  return { values, positionals: parsed.positionals, target, targetArguments: target ? ["-t", target] : [] };
}

/**
 * Whether `text` has only allowed formats, and stays harmless if a status line expands the result again. For that, no
 * bracket or format may directly follow a format either, since a name can end in `#`.
 */
function isSafeFormat(text: string): boolean {
  const marked = text.replace(ALLOWED_FORMAT, "#\0");
  return TEXT.test(text) && !/#\0?[({[]|#\0#|#[FHhT]/.test(marked);
}
