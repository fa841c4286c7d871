import { ENV_FILE_VARIABLES, listAcrossAgents } from "../schemas/dialects.ts";

/** Matches the variables that every hook inherits. */
const DEFAULT_VARIABLE_PATTERN =
  /^(PATH|LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM|COLORTERM|NO_COLOR|USER|LOGNAME|SUDO_UID|SHELL|CI|VIRTUAL_ENV|CONDA_PREFIX|JAVA_HOME|GOROOT|NVM_DIR|VOLTA_HOME|RUSTUP_HOME|(PY|RB)ENV_(ROOT|VERSION))$/;

/**
 * Matches variables that load code or refer to resources outside the sandbox. Hooks do not inherit these by reference.
 */
const RESTRICTED_VARIABLE_PATTERN =
  /^(LD_|XDG_|DBUS_|GIT_|BASH|PYTHON(PATH|HOME|STARTUP|INSPECT|USERBASE|WARNINGS|BREAKPOINT)|NODE_(OPTIONS|PATH|EXTRA)|PERL|RUBY(OPT|LIB)|NPM_CONFIG_|HOOKCELL_)|^(HOME|PWD|OLDPWD|TMPDIR|TMP|TEMP|ENV|IFS|PS4|SHELLOPTS|SHLVL|ZDOTDIR|GCONV_PATH|JAVA_TOOL_OPTIONS|_)$|_(PROXY|SOCK|SOCKET)$/i;

const SESSION_VARIABLES = new Set(listAcrossAgents("sessionVariables"));

const SECRET_NAME =
  /SECRET|TOKEN(?!S)|PASSW|PASSPHRASE|CREDENTIAL|PRIVATE|COOKIE|WEBHOOK|BEARER|SIGNATURE|CONNECTION_STRING|KEYS?($|_)|AUTH(?!OR($|_))|(^|_)(PASS|PWD|PW|PAT|PIN|DSN|JWT|OTP|SALT|CREDS?|SESSION|TOKENS)($|_)/i;

/** Matches a URL whose path or query authorizes its holder, as a webhook's does. */
const CAPABILITY_URL =
  /\b(hooks\.(slack|zapier)\.com|discord(app)?\.com\/api(\/v\d+)?\/webhooks|(webhook|outlook)\.office(365)?\.com|api\.telegram\.org|hook\.[\w.]{0,20}make\.com|maker\.ifttt\.com|hc-ping\.com|ntfy\.sh|api\.day\.app)\/\S|:\/\/\S{0,200}\/(web)?hooks?\/\S{0,200}[\w-]{16}|:\/\/\S{0,200}[?&;][\w-]{0,40}(token|key|secret|pass(word)?|sig(nature)?|auth|code)=(?!masked|\$)/i;

const TOKEN_PREFIX =
  /\b(sk|pk|rk)[-_][\w-]{8}|\bgh[pousr]_|\bgithub_pat_|\bglpat-|\bxox[a-z]-|\bnpm_\w{8}|\bhf_\w{8}|\b(AKIA|ASIA|AIza)\w{8}|\beyJ[\w-]{8}/;

const SECRET_VALUES = [
  CAPABILITY_URL,
  TOKEN_PREFIX,
  /:\/\/\S*\/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i, // a UUID in a URL's path
  /:\/\/[^/\s]+\/(\S*\/)?(?=[\w-]*[a-z])(?=[\w-]*[A-Z])[\w-]{24}/, // a mixed-case token in a URL's path
  /^[\w.-]+:[^\s/@]+@[\w.-]/, // credentials in a DSN without a scheme
  /:\/\/[^/\s:]*:(?!\d+\/)\S*@/, // a password that contains a slash
  /:\/\/[^/\s]*@/, // credentials in a URL
  /\b(password|pwd|secret|token|key|sig)=|\b(bearer|basic) \S{8}/i,
  /-----BEGIN /,
];

export function isDefaultVariable(name: string): boolean {
  return DEFAULT_VARIABLE_PATTERN.test(name) || SESSION_VARIABLES.has(name);
}

export function isRestrictedVariable(name: string): boolean {
  return RESTRICTED_VARIABLE_PATTERN.test(name) || ENV_FILE_VARIABLES.includes(name.toUpperCase());
}

export function isLikelySecret(name: string, value: string): boolean {
  const hasRandomToken = value.match(/[A-Za-z0-9+=]{20,}/g)?.some((run) => /\d/.test(run) && /[a-z]/i.test(run));
  return SECRET_NAME.test(name) || Boolean(hasRandomToken) || SECRET_VALUES.some((pattern) => pattern.test(value));
}

/** Returns whether `text` contains a token of a known format or a webhook. Stricter than `isLikelySecret`. */
export function isCredentialValue(text: string): boolean {
  const hasToken = text
    .match(/[\w-]{20,}/g)
    ?.some((word) => word.search(TOKEN_PREFIX) === 0 && !/^npm_[a-z]+_/.test(word));
  return (
    hasToken || CAPABILITY_URL.test(text) || /\b(bearer|basic) [\w+/=.-]{16}|-----BEGIN [A-Z ]{0,20}PRIVATE/i.test(text)
  );
}

/** Returns whether a hook inherits the variable `name` when the hook's code references `name`. */
export function isPassedByReference(name: string, value: string): boolean {
  return !isRestrictedVariable(name) && !isLikelySecret(name, value);
}
