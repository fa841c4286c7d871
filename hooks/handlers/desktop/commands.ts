import type { DesktopProgram } from "../../planning/desktop.ts";
import { filterArguments, formatLongOptions, type OptionRule } from "./arguments.ts";
import { buildTmuxArguments } from "./tmux.ts";

/** What hookcell runs for a request. `args` is rebuilt from validated parts, and is never the hook's own list. */
export interface AllowedCommand {
  args: string[];
  /** A path in the sandbox. The program gets this file as its standard input. */
  soundPath?: string;
  /** Set if `args` omits part of the request. */
  isPartial?: boolean;
}

type CommandBuilder = (args: readonly string[], tmuxPane: string | undefined) => AllowedCommand | undefined;
type OptionRules = Readonly<Record<string, OptionRule>>;

const TEXT = /^\P{Cc}*$/u;
const NUMBER = /^-?\d+(\.\d+)?$/;
/** A name in the icon or sound theme. Neither a path nor a URI matches. */
const THEME_NAME = /^\w[\w.-]*$/;
const HINT =
  /^(string:(x-canonical-private-synchronous|synchronous|x-dunst-stack-tag|sound-name|desktop-entry|category)|(int|byte|boolean):(transient|urgency|value|suppress-sound|resident)):\w[\w.-]*$/i;

const NOTIFICATION_OPTIONS: OptionRules = {
  urgency: { short: "u", value: /^(low|normal|critical)$/i },
  "expire-time": { short: "t", value: NUMBER },
  "app-name": { short: "a", value: TEXT },
  icon: { short: "i", value: THEME_NAME },
  category: { short: "c", value: /^[\w.,-]+$/ },
  hint: { short: "h", value: HINT },
  transient: { short: "e" },
  "replace-id": { short: "r", value: NUMBER },
};

const CANBERRA_OPTIONS: OptionRules = {
  id: { short: "i", value: THEME_NAME },
  file: { short: "f", value: TEXT },
  description: { short: "d", value: TEXT },
  volume: { short: "V", value: NUMBER },
};

const BUILDERS: Readonly<Record<DesktopProgram, CommandBuilder>> = {
  "notify-send": buildNotification,
  paplay: (args) => buildPlayback(args, { volume: { value: NUMBER } }),
  aplay: (args) => buildPlayback(args, { quiet: { short: "q" } }),
  "pw-play": (args) => buildPlayback(args, { volume: { value: NUMBER } }),
  "canberra-gtk-play": buildThemeSound,
  tmux(args, tmuxPane) {
    const tmuxArguments = buildTmuxArguments(args, tmuxPane);
    return tmuxArguments && { args: tmuxArguments };
  },
};

const BUILDERS_BY_NAME = new Map(Object.entries(BUILDERS));

/** Returns the command to run for `program` and `args`, or `undefined` if they are not allowed. */
export function buildAllowedCommand(
  program: string,
  args: readonly string[],
  tmuxPane: string | undefined,
): AllowedCommand | undefined {
  return BUILDERS_BY_NAME.get(program)?.(args, tmuxPane);
}

/** An icon or hint that is not allowed is omitted, since the notification is still useful without it. */
function buildNotification(args: readonly string[]): AllowedCommand | undefined {
  const parsed = filterArguments(args, NOTIFICATION_OPTIONS);
  if (!parsed || ![1, 2].includes(parsed.positionals.length)) return undefined;
  const [summary = "", ...body] = parsed.positionals.map((text) => text.replace(/[^\P{Cc}\n\t]/gu, " "));
  return {
    args: [...formatLongOptions(parsed), "--", summary, ...body.map(escapeMarkup)],
    isPartial: parsed.hasRejectedValue,
  };
}

/** A server loads the target of `<img>` in `body`, and opens that of `<a>`. notify-send decodes octal escapes first. */
function escapeMarkup(body: string): string {
  return body
    .replace(/\\(.)/gs, (sequence, character: string) => (/[\\nt]/.test(character) ? sequence : `\\${sequence}`))
    .replace(/<(?!\/?[biu]>)(?=[\s\\]*[a-z!?/])/gi, "&lt;");
}

function buildPlayback(args: readonly string[], rules: OptionRules): AllowedCommand | undefined {
  const parsed = filterArguments(args, rules);
  const [soundPath, ...extraPaths] = parsed?.positionals ?? [];
  if (!parsed || parsed.hasRejectedValue || !soundPath || extraPaths.length > 0) return undefined;
  return { args: [...formatLongOptions(parsed), "/dev/stdin"], soundPath };
}

function buildThemeSound(args: readonly string[]): AllowedCommand | undefined {
  const parsed = filterArguments(args, CANBERRA_OPTIONS);
  if (!parsed || parsed.hasRejectedValue || parsed.positionals.length > 0) return undefined;
  const soundPath = parsed.options.findLast(({ name }) => name === "file")?.value;
  const options = parsed.options.map((option) =>
    option.name === "file" ? { ...option, value: "/dev/stdin" } : option,
  );
  return { args: formatLongOptions({ ...parsed, options }), ...(soundPath && { soundPath }) };
}
