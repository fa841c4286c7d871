import { readFileSync, statSync } from "node:fs";
import { createSecureContext, getCACertificates, type SecureContext } from "node:tls";

/** Parsing every authority takes tens of milliseconds, so the last context is kept. */
let cached: { extraAuthorities: string; context: SecureContext } | undefined;

/**
 * Returns a context that trusts Node's and the system's authorities, and those in `authoritiesFile`. The daemon does
 * not inherit the agent's environment, so Node has not read NODE_EXTRA_CA_CERTS itself.
 */
export function getSecureContext(authoritiesFile: string | undefined): SecureContext {
  const extraAuthorities = authoritiesFile ? readAuthorities(authoritiesFile) : "";
  if (cached?.extraAuthorities !== extraAuthorities) {
    const ca = [...getCACertificates("default"), ...getCACertificates("system"), extraAuthorities];
    cached = { extraAuthorities, context: createSecureContext({ ca }) };
  }
  return cached.context;
}

/** Like Node, ignores a `file` that cannot be read. */
function readAuthorities(file: string): string {
  try {
    return statSync(file).isFile() ? readFileSync(file, "utf8") : "";
  } catch {
    return "";
  }
}
