import { describeDenials } from "../../policies/denials.ts";
import { escapeLine } from "../../system/escape.ts";
import { formatHookSelector } from "../discovery/declaration.ts";
import type { Execution } from "../handlers/runner.ts";

/** A session shows `text` unless it has already shown a warning with `key`. */
export interface DenialWarning {
  text: string;
  key: string;
}

/** Returns the warnings about the denials of `execution`. A target may vary between runs, so the keys name grants. */
export function listDenialWarnings(
  { hook, denialNotice, unobservableReason, withheldSecrets = [] }: Execution,
  hookLabel: string,
): DenialWarning[] {
  const warnings = unobservableReason ? [{ text: formatUnobservedWarning(unobservableReason), key: "unobserved" }] : [];
  for (const name of withheldSecrets) {
    const command = `hookcell trust ${formatHookSelector(hook.declaration)}`;
    const text = `${hookLabel} reads $${name}, which its sandbox withholds as a possible secret. Pass it with \`${command} --grant env:${name}\`, or decline it with --decline in place of --grant.`;
    warnings.push({ text, key: `${hook.declaration.id} denied env:${name}` });
  }
  if (!denialNotice) return warnings;
  const { attempts, remedy } = denialNotice;
  const text = `${hookLabel} was not allowed to ${describeDenials(attempts)}. ${remedy}`;
  return [...warnings, ...attempts.map(({ grant }) => ({ text, key: `${hook.declaration.id} denied ${grant}` }))];
}

function formatUnobservedWarning(reason: string): string {
  return `hookcell cannot observe hooks here, because ${escapeLine(reason, 200)}. A hook may then lack something in its sandbox without a warning. See: hookcell doctor`;
}
