import type { TurnError } from "../../../extensions/api/index.ts";
import { getErrorMessage, HookcellError, isRecord } from "../../../system/errors.ts";
import { createSecretRedactor } from "../../../system/redact.ts";
import { parseRetryAt } from "./retry-time.ts";

/** A model request that failed, with the kind that decides its recovery. */
export class ModelFailure extends Error {
  readonly kind: TurnError["kind"];
  readonly retryAt: number | undefined;

  constructor(
    kind: TurnError["kind"],
    message: string,
    options: { retryAt?: number | undefined; cause?: unknown } = {},
  ) {
    super(message, options);
    this.kind = kind;
    this.retryAt = options.retryAt;
  }

  toTurnError(): TurnError {
    const { kind, message, retryAt } = this;
    return { kind, message, ...(retryAt !== undefined && { retryAt }) };
  }
}

/** A longer `Retry-After` indicates an exhausted quota rather than a transient overload. */
const MAX_RETRY_AFTER_MS = 60_000;

/** Gemini's daily quotas, and quotas of zero. Their errors give a delay of under a minute, after which a retry fails. */
const LASTING_QUOTA = /quotaId\W+\w*(PerDay|Daily)|Quota exceeded for metric: \S+ limit: 0\b/;

/** Signed or encrypted reasoning is valid only for the account, the model and the prompt that produced it. */
const REJECTED_REASONING =
  /invalid .?signature.? in .?thinking|bound to a different|thinking.? blocks? .*cannot be modified|invalid_encrypted_content/i;

/** Status codes vary by provider and in-stream errors have none, so `pattern` is also tested. The first match wins. */
const FAILURE_RULES: readonly { kind: TurnError["kind"]; statuses: readonly number[]; pattern: RegExp }[] = [
  { kind: "usage-limit", statuses: [], pattern: LASTING_QUOTA },
  {
    kind: "usage-limit",
    statuses: [402],
    pattern: /insufficient_quota|usage.limit|credit balance|billing_(error|hard_limit|not_active)/i,
  },
  // Gemini words a per-minute rate limit as OpenAI words an exhausted quota.
  { kind: "retryable", statuses: [], pattern: /quotaId\W+\w*PerMinute|retryDelay|please retry in \d/i },
  { kind: "usage-limit", statuses: [], pattern: /exceeded your current quota/i },
  // One request exceeds the account's tokens per minute, so only a shorter prompt can succeed.
  { kind: "context-overflow", statuses: [], pattern: /request too large for .* tokens per min/i },
  { kind: "retryable", statuses: [429], pattern: /rate_limit|overloaded/i },
  {
    kind: "auth",
    statuses: [401, 403],
    pattern: /(authentication|permission)_error|invalid_api_key|API key not valid|pass a valid API key/i,
  },
  {
    kind: "context-overflow",
    statuses: [413],
    pattern:
      /context.(length|window|size|limit)|(prompt|input) is too long|too many (input )?tokens|maximum prompt length|input token count|model token limit/i,
  },
  { kind: "refusal", statuses: [], pattern: /content.(filter|policy)|invalid_prompt|moderation_blocked/i },
  { kind: "bad-tool-call", statuses: [], pattern: /tool_use_failed|(pars(e|ing)|invalid) tool.call/i },
];

/** Redacts the values of `keys` in the message, which reaches the log and hooks: some servers echo a rejected key. */
export function classifyFailure(cause: unknown, now: number, keys: Record<string, string>): ModelFailure {
  if (cause instanceof ModelFailure) return cause;
  if (cause instanceof HookcellError) return new ModelFailure("invalid-request", cause.message, { cause });
  const error = isRecord(cause) ? cause : {};
  // An interrupted stream has a 2xx `statusCode`, and an in-stream error carries its HTTP status in `code`.
  const status = [error.statusCode, error.code].map(Number).find((code) => code >= 400 && code < 600);
  const errorMessage = getServerMessage(error) ?? JSON.stringify(cause) ?? "";
  const searchText = getSearchText(error);
  const isTransient = status === undefined || status >= 500 || status === 408 || status === 409;
  const rule = FAILURE_RULES.find(
    ({ statuses, pattern }) => statuses.includes(status ?? 0) || pattern.test(searchText),
  );
  const kind = rule?.kind ?? (isTransient ? "retryable" : "invalid-request");

  const retryAt = parseRetryAt(error.responseHeaders, LASTING_QUOTA.test(searchText) ? "" : searchText, now);
  const isQuotaExceeded = kind === "retryable" && retryAt !== undefined && retryAt - now > MAX_RETRY_AFTER_MS;
  // The SDK uses one generic message for all stream failures, so the root cause is appended.
  const rootMessage = status === undefined && error.cause instanceof Error ? getRootCause(error.cause).message : "";
  const fullMessage = errorMessage.includes(rootMessage) ? errorMessage : `${errorMessage} (${rootMessage}).`;
  const detail = createSecretRedactor(keys)(fullMessage || getErrorMessage(error.responseBody ?? "no message")).slice(
    0,
    1000,
  );
  const hint = getHint(kind, status, searchText, Object.keys(keys));
  const message = `The model request failed${status ? ` with status ${status}` : ""}: ${detail}${hint}`;
  return new ModelFailure(isQuotaExceeded ? "usage-limit" : kind, message, { retryAt, cause });
}

/** Whether the server rejected the reasoning of an earlier reply, in which case it may accept the prompt without. */
export function isReasoningRejected({ kind, cause }: ModelFailure): boolean {
  return kind === "invalid-request" && isRecord(cause) && REJECTED_REASONING.test(getSearchText(cause));
}

/** The SDK's `message` is only the status text if the body has an unexpected shape, such as Gemini's array. */
function getServerMessage({ message, responseBody }: Record<string, unknown>): string | undefined {
  if (typeof message !== "string") return undefined;
  const isStatusText = /^([A-Z][a-z]+ ?){0,4}$/.test(message);
  return isStatusText && typeof responseBody === "string" && !responseBody.includes(`"${message}"`) && responseBody
    ? responseBody.replace(/\s+/g, " ")
    : message;
}

/** An in-stream error has no `responseBody`, so its own fields are searched. */
function getSearchText({ message, responseBody, ...fields }: Record<string, unknown>): string {
  const { type, code, details, data, metadata } = fields;
  return [message ?? JSON.stringify(fields), responseBody, JSON.stringify([type, code, details, data, metadata])].join(
    " ",
  );
}

function getRootCause(error: Error): Error {
  return error.cause instanceof Error ? getRootCause(error.cause) : error;
}

function getHint(kind: TurnError["kind"], status: number | undefined, text: string, [keyVariable]: string[]): string {
  if (kind === "auth" && keyVariable) return `\nCheck ${keyVariable}.`;
  if (kind === "invalid-request" && /max_(output_|completion_)?tokens/.test(text))
    return "\nSet the model's output limit with --max-output-tokens.";
  return status === 404 ? "\nCheck the model's name, and that the server's URL has its /v1." : "";
}
