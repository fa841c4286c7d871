import { join } from "node:path";
import { LOCATIONS } from "../../agents/locations.ts";
import { readTextFile, replaceFile } from "../../engine/install/files.ts";
import { setTomlKey } from "../../engine/install/toml.ts";
import { chooseBackend } from "../../hooks/sandbox/choose-backend.ts";
import { probeSandbox } from "../../hooks/sandbox/run.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import {
  allowsLandlock,
  describeLandlockOffer,
  LANDLOCK_SETTING,
  LANDLOCK_SUMMARY,
  removeDoctorHint,
} from "../doctor/landlock-offer.ts";
import { isInteractive, printLine, promptForConfirmation } from "../terminal.ts";

/**
 * Throws `no-sandbox` unless a sandbox starts or the policy turns it off. Where only Landlock starts, offers it on a
 * terminal. `yes` does not accept that offer, because the setting weakens every later run.
 */
export async function requireSandbox(
  session: HookSession,
  options: { isManaged: boolean; yes: boolean },
): Promise<void> {
  const { policy, operatorPolicy, blockingProblems } = session.getConfig().managedConfig;
  if (policy.settings.sandbox === "off") return;
  // The config.toml of root does not apply to the other users of a managed gateway.
  const setting = (options.isManaged ? operatorPolicy : policy).settings.sandbox;
  const backend = chooseBackend(setting);
  const probe = await probeSandbox(backend);
  if (probe.works) {
    if (backend === "landlock") printLine("Bubblewrap cannot start here, so hooks run under Landlock.");
    return;
  }

  const file = options.isManaged
    ? join(LOCATIONS.hookcell.managedDirectory, "policy.toml")
    : join(session.places.config, "config.toml");
  const canPrompt = !options.isManaged && !options.yes && isInteractive() && blockingProblems.length === 0;
  if (canPrompt && allowsLandlock(policy) && (await probeSandbox("landlock")).works) {
    printLine(`${escapeLine(removeDoctorHint(probe.why))}\n${LANDLOCK_SUMMARY}`);
    if (await promptForConfirmation(`Add ${LANDLOCK_SETTING} to ${escapeLine(file)}?`)) {
      replaceFile(file, setTomlKey(readTextFile(file) ?? "", ["sandbox"], "landlock"), 0o600);
      printLine(`Saved ${escapeLine(file)}. Hooks now run under Landlock where bubblewrap cannot start.`);
      return;
    }
  }
  const offerLines = backend === "landlock" ? [] : await describeLandlockOffer(policy, file);
  throw new HookcellError(
    "no-sandbox",
    "Nothing was changed: without a sandbox, the gateway would block every guarded call.",
    [probe.why, ...offerLines].join("\n"),
  );
}
