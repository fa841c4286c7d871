/** A function that masks secrets in `text`. Call it before truncating `text`, since it cannot recognize a fragment. */
export type Redactor = (text: string) => string;

const MIN_SECRET_LENGTH = 4;
const MIN_PREFIX_LENGTH = 8;

/**
 * Returns a `Redactor` that replaces each value of `secrets` with its name: verbatim, escaped for JSON, or cut off at
 * the end of the text by a limit. Skips values under `MIN_SECRET_LENGTH`, which would cause false matches.
 */
export function createSecretRedactor(secrets: Readonly<Record<string, string>>): Redactor {
  const longestFirst = Object.entries(secrets)
    .filter(([, value]) => value.length >= MIN_SECRET_LENGTH)
    .flatMap(([name, secret]) =>
      [...new Set([secret, JSON.stringify(secret).slice(1, -1)])].map((value) => ({ mask: `[masked ${name}]`, value })),
    )
    .sort((a, b) => b.value.length - a.value.length);
  return (text) => {
    const redacted = longestFirst.reduce((current, { mask, value }) => current.replaceAll(value, () => mask), text);
    for (const { mask, value } of longestFirst) {
      const index = redacted.lastIndexOf(value.slice(0, MIN_PREFIX_LENGTH));
      if (index >= 0 && value.startsWith(redacted.slice(index))) return redacted.slice(0, index) + mask;
    }
    return redacted;
  };
}

// No pattern matches a space or a shell operator outside a key block, so formatting code as a token cannot hide the
// code from a report. Lengths are lower bounds, so that a token that a hook has shortened still matches.
const TOKEN_PATTERNS = [
  /gh[pousr]_[A-Za-z\d]{16,}|github_pat_\w{20,}/, // GitHub
  /gl(?:pat|ptt|rt|dt|cbt|oas)-[\w.-]{16,}/, // GitLab
  /sk-(?:ant|proj|svcacct|admin|or)-[\w-]{16,}|sk-[A-Za-z\d]{20,}|(?:gsk_|xai-|hf_|pplx-)[A-Za-z\d]{20,}/, // Model APIs
  /(?:AKIA|ASIA)[A-Z\d]{16}/, // AWS
  /AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}/, // Google
  /(?:xox[a-z]|xapp)-[A-Za-z\d-]{16,}/, // Slack
  /[rs]k_(?:live|test)_[A-Za-z\d]{16,}|whsec_[A-Za-z\d]{20,}/, // Stripe
  /npm_[A-Za-z\d]{30,}|pypi-Ag[\w-]{30,}|dckr_pat_[\w-]{20,}|rubygems_[a-f\d]{40,}/, // Package registries
  /(?:hv[sbr]\.|tskey-|lin_api_|ntn_|figd_|gl(?:c|sa)_|do[opr]_v1_|shp(?:at|ca|pa|ss)_|sntry[su]_|ops_ey)[\w-]{24,}/,
  /SG\.[\w-]{16,}\.[\w-]{16,}/, // SendGrid
  /(?<![_-])eyJ[\w-]{8,2000}\.eyJ[\w.-]{8,}/, // JSON Web Token
];

const CONTEXT_PATTERNS = [
  /(?<=:\/\/[\w.%+-]{0,100}:)[\w.%+~!*=,-]{1,500}(?=@)/, // A password in a URL
  /(?<=\b[Bb]earer |[Aa]uthorization"?: "?(?:Basic|[Tt]oken) )[\w.+=~-][\w.+/=~-]{15,}/,
  /(?<=hooks\.slack\.com\/(?:services|workflows|triggers)\/|discord(?:app)?\.com\/api\/webhooks\/)[\w/-]{16,}/,
  /(?<=(?:aws_secret_access_key|AWS_SECRET_ACCESS_KEY)\\?"? ?[=:] ?\\?["']?)[A-Za-z\d+/]{40}/,
  /(?<=PRIVATE KEY(?: BLOCK)?-----)(?:(?:\\+[rn]|\s){1,8}[A-Za-z\d+/=]{16,})+/,
];

/** A token starts at a word boundary, or after an escape sequence such as `\n` in JSON. */
const TOKEN = new RegExp(
  `(?<=^|[^A-Za-z\\d]|\\\\[nrt])(?:${joinPatterns(TOKEN_PATTERNS)})|${joinPatterns(CONTEXT_PATTERNS)}`,
  "g",
);

/** Masks the credentials in `text` that their format identifies. If `text` is JSON, so is the result. */
export function redactTokens(text: string): string {
  return text.replace(TOKEN, "[masked token]");
}

/** Returns the first `maxLength` characters of `text`, after `redactTokens`. */
export function redactAndTruncate(text: string, maxLength: number): string {
  // The margin holds the rest of a token that crosses `maxLength`.
  return redactTokens(text.slice(0, maxLength + 4096)).slice(0, maxLength);
}

function joinPatterns(patterns: readonly RegExp[]): string {
  return patterns.map(({ source }) => source).join("|");
}
