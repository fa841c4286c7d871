import { visit } from "jsonc-parser";
import { parse as parseToml, stringify as stringifyToml } from "smol-toml";
import { isRecord } from "../system/errors.ts";
import type { SecretKind } from "./secret-files.ts";
import { isCredentialValue } from "./variables.ts";

const MASKED = "[masked]";
const CREDENTIAL_KEY =
  /(token|secret|passw(or)?d|passphrase|(^|[._-]|smtp)pass|(api|access|private)[_-]?key|(?<!always-)auth|authident|authorization|extraheader|cookie|credentials?)$|^bundle_\w+__(com|org|io|net|dev)$/i;
/** Tables in which any value may be a credential, whatever its name. */
const CREDENTIAL_TABLE = /^(env|environment|set|auths|(\w+_)?headers)$/;
/** A reference to a variable, which a hook with an `env:` grant needs. */
const VARIABLE_REFERENCE = /^["']?(Bearer )?\$\{?[\w.:?-]+\}?["']?$/;

/** Returns `text` without its credentials, or `undefined` if the whole file must be hidden. */
export function removeCredentials(kind: SecretKind, text: string): string | undefined {
  switch (kind) {
    case "secret":
    case "directory":
      return undefined;
    case "key":
      return !/PRIVATE KEY/.test(text) && /-----BEGIN (?!OpenVPN)|^PK\W\W|^ssh-/.test(text) ? text : undefined;
    case "key-json":
      return /"(private_key|(refresh|access)_token|client_?secret|http-basic|\w+-oauth|\w*API_KEY)"/i.test(text)
        ? undefined
        : text;
    case "lines":
    case "git-config":
      return redactLines(text);
    case "xml":
      return removeUrlCredentials(text)
        .replace(/(<(password|passphrase)>)(?!\$\{)[^<]+/gi, `$1${MASKED}`)
        .replace(/(key="\w*(password|apikey)"\s+value=")(?!%)[^"]+/gi, `$1${MASKED}`);
    case "json":
      return redactJson(text);
    case "toml":
      return redactToml(text);
  }
}

/** Keeps a user name without a password in a non-HTTP URL, such as `ssh://git@host`. */
function removeUrlCredentials(text: string): string {
  return text
    .replace(/(https?:\/\/)(?!\$\{\w+\}@)[^\s/"']+@|(:\/\/)[^\s/"':]*:[^\s/"']+@/gi, (userInfo, http, other) =>
      /:\$\{\w+\}@$/.test(userInfo) ? userInfo : (http ?? other),
    )
    .replace(/([?&][\w-]*(?:token|key|secret|password|sig)=)(?!\$)[^\s&"']+/gi, "$1masked");
}

/** Redacts INI-like and YAML config. A comment is redacted too, since it often holds a previous token. */
function redactLines(text: string): string {
  return removeUrlCredentials(text).replace(/^(?:.*\\\r?\n)*.*/gm, (line) => {
    const [, header = "", setting = ""] = /^(\s*\[(?:[^\]"]|"[^"]*")*\])?(.*)$/s.exec(line) ?? [];
    const assignments = setting.matchAll(/(?<![\w.-])([\w.-]+)["']?(?:\s*=\s*|:\s+|(?<=["'])\s+)(?=(\S.{0,200}))/gs);
    const hasCredential = assignments.some(
      ([, key = "", value = ""]) =>
        CREDENTIAL_KEY.test(key) && !VARIABLE_REFERENCE.test(value.trim()) && !/^(true|false)\s*$/.test(value),
    );
    return hasCredential || isCredentialValue(setting) ? header : line;
  });
}

/** Edits `text` in place, because the agents accept comments and keep integers past 2^53. */
function redactJson(text: string): string | undefined {
  let [result, copiedOffset, isValid, previousValue] = ["", 0, true, ""];
  function replaceRange(offset: number, length: number, replacement: string): void {
    result += text.slice(copiedOffset, offset) + replacement;
    copiedOffset = offset + length;
  }
  visit(
    text.replace(/^\uFEFF/, " "),
    {
      onError: () => {
        isValid = false;
      },
      onComment(offset, length) {
        const comment = text.slice(offset, offset + length);
        if (redactLines(comment) !== comment) replaceRange(offset, length, "");
      },
      onLiteralValue(value, offset, length, _line, _column, getPath) {
        if (typeof value !== "string") return;
        const redacted = redactValue(value, getPath(), previousValue);
        previousValue = value;
        if (redacted !== value) replaceRange(offset, length, JSON.stringify(redacted));
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  );
  return isValid ? result + text.slice(copiedOffset) : undefined;
}

function redactToml(text: string): string | undefined {
  let hasCredential = false;
  function redactNode(node: unknown, path: readonly (string | number)[], previous?: unknown): unknown {
    if (Array.isArray(node)) return node.map((item, index) => redactNode(item, [...path, index], node[index - 1]));
    if (isRecord(node) && !(node instanceof Date))
      return Object.fromEntries(Object.entries(node).map(([key, item]) => [key, redactNode(item, [...path, key])]));
    const redacted = typeof node === "string" ? redactValue(node, path, String(previous)) : node;
    hasCredential ||= typeof node === "string" && redacted !== node;
    return redacted;
  }
  try {
    const data = redactNode(parseToml(text, { integersAsBigInt: "asNeeded" }), []);
    const hasSecretComment = text.match(/^\s*#.*/gm)?.some((comment) => redactLines(comment) !== comment);
    return hasCredential || hasSecretComment ? stringifyToml(data) : text;
  } catch {
    return undefined;
  }
}

/** `previousValue` precedes `value` in its array, as `--token` precedes a token in a server's `args`. */
function redactValue(value: string, path: readonly (string | number)[], previousValue: string): string {
  if (VARIABLE_REFERENCE.test(value) || value === "") return value;
  const key = path.at(-1);
  const name = typeof key === "number" ? (/^--[\w-]+$/.exec(previousValue)?.[0] ?? "") : (key ?? "");
  const withoutUrlCredentials = removeUrlCredentials(value);
  const isCredential =
    CREDENTIAL_KEY.test(name) ||
    path.slice(0, -1).some((table) => CREDENTIAL_TABLE.test(String(table))) ||
    isCredentialValue(withoutUrlCredentials);
  return isCredential ? MASKED : withoutUrlCredentials;
}
