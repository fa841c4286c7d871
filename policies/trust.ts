import type { SkipCause, Source, Trust } from "../schemas/verdict.ts";

export interface StoredApproval {
  digest: string;
  grants: readonly string[];
  /** A `"policy"` approval is valid only while the policy's `allow` list contains `digest`. */
  by: "user" | "policy";
}

export interface TrustInput<A extends StoredApproval> {
  source: Source;
  /** Digest of the hook's current version. */
  digest: string;
  requested: readonly string[];
  /** Whether the hook was specified on the command line, in which case no stored approval is required. */
  named: boolean;
  disabled: boolean;
  /** Approvals of all versions of the hook, newest first. */
  approvals: readonly A[];
  allow: ReadonlyMap<string, readonly string[]>;
  managedOnly: boolean;
}

export type TrustDecision<A> =
  | { trust: Trust; skip: SkipCause }
  /** The version in `approval` runs. If `approval` is `undefined`, the current version runs. */
  | { trust: Trust; skip?: undefined; approval: A | undefined; granted: readonly string[] };

/** Decides whether a hook runs, in which version and with which grants. */
export function evaluateTrust<A extends StoredApproval>(input: TrustInput<A>): TrustDecision<A> {
  const { source, digest, requested, named, disabled, approvals, allow, managedOnly } = input;
  if (source === "managed") return { trust: "managed", approval: undefined, granted: requested };
  if (disabled) return { trust: "disabled", skip: "disabled" };

  const validApprovals = approvals.filter(
    (approval) => allow.has(approval.digest) || (approval.by === "user" && !managedOnly),
  );
  const collectGrants = (approval: A | undefined, versionDigest: string): string[] => [
    ...(allow.get(versionDigest) ?? []),
    ...(approval?.by === "user" && !managedOnly ? approval.grants : []),
  ];
  const current = validApprovals.find((approval) => approval.digest === digest);
  if (current || allow.has(digest) || (named && !managedOnly))
    return { trust: "trusted", approval: current, granted: collectGrants(current, digest) };

  const [latest] = validApprovals;
  if (latest) return { trust: "modified", approval: latest, granted: collectGrants(latest, latest.digest) };
  return { trust: "untrusted", skip: managedOnly ? "managed-only" : "untrusted" };
}
