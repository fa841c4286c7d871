import { join } from "node:path";
import { chooseBackend } from "../../hooks/sandbox/choose-backend.ts";
import { probeSandbox } from "../../hooks/sandbox/run.ts";
import type { BackendName } from "../../hooks/sandbox/spec.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { findBubblewrap } from "../../system/bubblewrap.ts";
import { type CheckResult, createFailure, createWarning } from "./check.ts";
import { findSandboxLeaks } from "./containment.ts";
import { describeLandlockOffer, removeDoctorHint } from "./landlock-offer.ts";
import { detectRestrictions, getSandboxHints } from "./sandbox-hints.ts";

const LIMITATION_WARNINGS: Readonly<Record<string, [problem: string, hint: string]>> = {
  proc: [
    "/proc is masked here, as in a container, so hooks get an empty /proc and some programs fail.",
    "With Docker, add --security-opt systempaths=unconfined; with Kubernetes, procMount: Unmasked.",
  ],
  overlay: [
    "Overlays are unavailable, so your package caches are read-only in a sandbox, and uvx needs hookcell prepare.",
    "Upgrade bubblewrap to 0.10 or later.",
  ],
  signalScope: [
    "This kernel's Landlock does not restrict signals, so a hook can kill your other processes.",
    "Upgrade to Linux 6.12 or later.",
  ],
  sizedMemory: [
    "A hook's /dev/shm is limited only by polling, so it can briefly exceed its limit.",
    "Upgrade bubblewrap to 0.8 or later.",
  ],
};

const SUCCESS_SUMMARIES: Readonly<Record<BackendName, string>> = {
  bubblewrap:
    "The sandbox denied a probe access to HOME, .env, hookcell's state, project writes, the network, sockets and other processes.",
  landlock:
    "Bubblewrap cannot start, so hooks run under Landlock. It denied a probe access to HOME, .env, hookcell's state, project writes, the network and sockets. For its limits: hookcell boundaries",
};

export async function checkSandbox(session: HookSession): Promise<CheckResult> {
  const { managedConfig, env } = session.getConfig();
  const { settings, origins } = managedConfig.policy;
  const isDisabled = settings.sandbox === "off";
  const findings = isDisabled
    ? [
        createWarning(
          `${origins.sandbox?.file} sets sandbox = "off", so hooks have the user's full privileges.`,
          "Remove that setting.",
        ),
      ]
    : [];
  const backend = chooseBackend(settings.sandbox);
  const probe = await probeSandbox(backend);
  const bubblewrap = findBubblewrap() ?? null;
  if (!probe.works) {
    const userFile = join(session.places.config, "config.toml");
    const hint = [
      ...(bubblewrap ? getSandboxHints(detectRestrictions(env)) : []),
      ...(backend === "landlock"
        ? [
            "Landlock needs Linux 5.19 with Landlock enabled, /usr/bin/perl, and no outer sandbox with a seccomp listener.",
          ]
        : await describeLandlockOffer(managedConfig.policy, userFile)),
      'As a last resort, sandbox = "off" in the policy runs hooks with the user\'s full privileges.',
    ];
    const reason = removeDoctorHint(probe.why);
    return {
      summary: isDisabled
        ? "The sandbox does not work, and is disabled."
        : "The sandbox does not work, so no hook runs and their gates block.",
      findings: [...findings, (isDisabled ? createWarning : createFailure)(reason, ...hint)],
      facts: { backend, bubblewrap, works: false },
    };
  }

  const leakedOperations = await findSandboxLeaks({ backend });
  const limitations = probe.limitations;
  for (const [problem, hint] of limitations.flatMap((limitation) =>
    LIMITATION_WARNINGS[limitation] ? [LIMITATION_WARNINGS[limitation]] : [],
  ))
    findings.push(createWarning(problem, hint));
  const { unobservableReason } = probe;
  if (unobservableReason !== undefined)
    findings.push(
      createWarning(
        `Runs cannot be observed, because ${unobservableReason}. The sandbox still isolates hooks, but most denials go unreported.`,
        "Observation needs Linux 5.14, /usr/bin/perl, and no outer sandbox with a seccomp listener.",
      ),
    );
  if (leakedOperations.length > 0)
    findings.push(
      createFailure(
        `A hook with no grants could ${leakedOperations.join(", ")}.`,
        `Check that ${probe.executable} is the binary from your system's package.`,
      ),
    );
  return {
    summary:
      leakedOperations.length > 0 ? "The sandbox starts, but does not isolate hooks." : SUCCESS_SUMMARIES[backend],
    findings,
    facts: {
      backend,
      bubblewrap,
      works: true,
      leaks: leakedOperations,
      lacks: limitations,
      observes: unobservableReason === undefined,
    },
  };
}
