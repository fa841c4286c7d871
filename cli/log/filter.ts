import { requireEventName } from "../../agents/event.ts";
import { findProject } from "../../hooks/discovery/project.ts";
import type { LogFilter } from "../../hooks/log/entries.ts";
import { OUTCOMES, SOURCES } from "../../schemas/verdict.ts";
import { HookcellError } from "../../system/errors.ts";
import type { Flags } from "../command.ts";

const STATUSES = ["completed", "blocked", "stopped", "failed", "skipped"];
const UNIT_MS: Readonly<Record<string, number>> = { s: 1e3, m: 60e3, h: 3600e3, d: 86_400e3, w: 604_800e3 };

export const FILTER_OPTIONS = {
  hook: { value: "ID", help: "One hook, by id or id prefix" },
  project: { value: "DIR", help: "The project that contains this directory" },
  since: { value: "TIME", help: "From a date, or from an age such as 30m, 12h or 7d" },
  until: { value: "TIME", help: "Before a date or an age" },
  event: { value: "EVENT", help: "Runs for this event" },
  tool: { value: "NAME", help: "Runs for this tool, by its Claude Code name" },
  source: { value: "SOURCE", choices: SOURCES, help: `Runs of hooks from ${SOURCES.join(", ")}` },
  status: { value: "STATUS", choices: STATUSES, help: `Runs that ended ${STATUSES.join(", ")}` },
  outcome: { value: "OUTCOME", choices: OUTCOMES, help: `Runs whose event ended ${OUTCOMES.join(", ")}` },
  session: { value: "ID", help: "Runs of one agent session" },
} as const;

export function parseLogFilter(flags: Flags<typeof FILTER_OPTIONS>, home: string): LogFilter {
  const parseChoice = (flag: "source" | "status" | "outcome", choices: readonly string[]): string | undefined => {
    const value = flags[flag];
    if (value === undefined || choices.includes(value)) return value;
    throw new HookcellError("usage", `Invalid --${flag} value "${value}".`, `Use ${choices.join(", ")}.`);
  };
  return {
    id: flags.hook,
    project: flags.project === undefined ? undefined : findProject(flags.project, home).root,
    since: parseTime("since", flags.since),
    until: parseTime("until", flags.until),
    event: flags.event === undefined ? undefined : requireEventName(flags.event),
    subject: flags.tool,
    source: parseChoice("source", SOURCES),
    status: parseChoice("status", STATUSES),
    outcome: parseChoice("outcome", OUTCOMES),
    session: flags.session,
  };
}

export function parseLimit(text = "50"): number | "all" {
  if (text === "all") return text;
  if (/^\d{1,5}$/.test(text)) return Number(text);
  throw new HookcellError("usage", `Invalid --limit value "${text}".`, "Use a whole number below 100000, or all.");
}

/** Parses an age or a date to epoch milliseconds. A date without a UTC offset is local time, as in the text output. */
function parseTime(flag: "since" | "until", text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)([smhdw])$/.exec(text) ?? [];
  const [, day = "", timeOfDay = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ](.+))?$/.exec(text) ?? [];
  // Date.parse would roll 30 February over into March.
  const isValidDate = day !== "" && new Date(day).toJSON()?.startsWith(day);
  const time = isValidDate
    ? Date.parse(`${day}T${timeOfDay}`)
    : Date.now() - Number(amount) * (UNIT_MS[unit] ?? Number.NaN);
  if (Number.isFinite(time)) return time;
  throw new HookcellError(
    "usage",
    `Invalid --${flag} value "${text}".`,
    "Use an age such as 12h, or 2027-01-31T09:00.",
  );
}
