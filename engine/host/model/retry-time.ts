import { isRecord } from "../../../system/errors.ts";

const UNIT_MS: ReadonlyMap<string, number> = new Map(
  Object.entries({
    ms: 1,
    millisecond: 1,
    s: 1e3,
    sec: 1e3,
    second: 1e3,
    m: 6e4,
    min: 6e4,
    minute: 6e4,
    h: 36e5,
    hour: 36e5,
  }),
);

/** One term of a duration, as in `20ms`, `6m0s` or `7 seconds`. */
const DURATION_TERM = /(\d{1,9}(?:\.\d+)?) ?(ms|millisecond|second|sec|minute|min|hour|[smh])s?(?![a-z]) ?/gi;

/** Each pattern captures a value in an error's body, and its function converts the value to a time. */
const BODY_RULES: readonly (readonly [RegExp, (value: string, now: number) => number])[] = [
  // OpenAI, Azure, Groq and Gemini in the message, and Google's `RetryInfo` in the details.
  [new RegExp(`(?:(?:try again|retry) (?:in|after) |retryDelay\\W+)((?:${DURATION_TERM.source})+)`, "i"), addDuration],
  [/(?:retry_after(?:_seconds)?|resets_in_seconds)\W+(\d+(?:\.\d+)?)/, (seconds, now) => now + Number(seconds) * 1000],
  [/resets_at\W+(\d+)/, (seconds) => Number(seconds) * 1000],
  // Anthropic's spend limit.
  [/regain access on ([\d-]+ at [\d:]+) UTC/, (date) => Date.parse(`${date.replace(" at ", "T")}Z`)],
  // Gemini's per-minute quotas, if no delay is given.
  [/quotaId\W+\w*(PerMinute)/, (_, now) => now + 60_000],
];

/** Returns the time at which the server permits a retry. `headers` take precedence over `bodyText`. */
export function parseRetryAt(headers: unknown, bodyText: string, now: number): number | undefined {
  const { "retry-after": retryAfter, "retry-after-ms": retryAfterMs } = isRecord(headers) ? headers : {};
  const times = [
    now + Number(retryAfterMs),
    now + Number(retryAfter) * 1000,
    Date.parse(String(retryAfter)),
    ...BODY_RULES.map(([pattern, toTime]) => {
      const value = pattern.exec(bodyText)?.[1];
      return value === undefined ? Number.NaN : toTime(value, now);
    }),
  ];
  return times.map(Math.ceil).find(Number.isFinite);
}

function addDuration(duration: string, now: number): number {
  return duration
    .matchAll(DURATION_TERM)
    .reduce((time, [, count, unit = ""]) => time + Number(count) * Number(UNIT_MS.get(unit.toLowerCase())), now);
}
