import { isLikelySecret } from "../../../policies/variables.ts";
import type { Environment } from "../../../system/paths.ts";
import { createSecretRedactor, redactTokens } from "../../../system/redact.ts";

/** A shorter value, such as the `user` of XDG_SESSION_CLASS, also occurs in ordinary text. */
const MIN_VALUE_LENGTH = 8;

/** Their names resemble a password's, and their values are directories. */
const DIRECTORY_VARIABLES = ["PWD", "OLDPWD"];

/** Masks the values of the variables in `env` that look like secrets, and the credentials that their format identifies. */
export function redactSecrets(text: string, env: Environment): string {
  const secrets = Object.entries(env).flatMap(([name, value = ""]) =>
    value.length >= MIN_VALUE_LENGTH && !DIRECTORY_VARIABLES.includes(name) && isLikelySecret(name, value)
      ? [[name, value]]
      : [],
  );
  return redactTokens(createSecretRedactor(Object.fromEntries(secrets))(text));
}
