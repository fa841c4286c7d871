import { probeSandbox } from "../../hooks/sandbox/run.ts";
import { type Policy, resolvePolicy } from "../../policies/policy.ts";

export const LANDLOCK_SETTING = 'sandbox = "landlock"';

export const LANDLOCK_SUMMARY =
  "Landlock confines hooks without user namespaces, but less than bubblewrap does: a hook can see other processes, and its descendants survive if its supervisor is killed.";

/** Returns whether the managed layers of `policy` let a user set `sandbox = "landlock"`. */
export function allowsLandlock({ layers }: Policy): boolean {
  const userLayer = { file: "", managed: false, content: { sandbox: "landlock" } } as const;
  return resolvePolicy([...layers.filter(({ managed }) => managed), userLayer]).settings.sandbox === "landlock";
}

/** Returns the lines that offer Landlock as a setting in `file`, or that explain why it does not start either. */
export async function describeLandlockOffer(policy: Policy, file: string): Promise<string[]> {
  const probe = await probeSandbox("landlock");
  if (!probe.works) return [`Landlock does not work either. ${removeDoctorHint(probe.why)}`];
  return [
    LANDLOCK_SUMMARY,
    allowsLandlock(policy)
      ? `It works here. To use it, add this line at the top of ${file}: ${LANDLOCK_SETTING}`
      : `It works here, but the managed policy excludes it. An operator can set: ${LANDLOCK_SETTING}`,
  ];
}

/** Removes the trailing hint from the probe's error message `why`, because that hint refers to `hookcell doctor`. */
export function removeDoctorHint(why: string): string {
  return why.replace(/(?<=\)\.) [^()]*See: hookcell doctor$/, "");
}
