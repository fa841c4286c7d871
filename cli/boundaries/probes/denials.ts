import { expectEqual, type Probe } from "../assertions.ts";
import { USER_HOOKS } from "../probe-fixture.ts";

/** Probes for the reporting of what a sandbox denied. */
export const PROBES = {
  async "hook-denied-input"(fixture) {
    fixture.writeFile("~/.guard/rules.txt", "echo");
    fixture.declareHooks(USER_HOOKS, "PreToolUse", "if grep -qsf ~/.guard/rules.txt; then exit 2; fi");
    fixture.approveHooks();
    const { outcome, runs } = await fixture.fireEvent("PreToolUse");
    fixture.approveHooks(...(runs[0]?.denials ?? []).flatMap(({ grant }) => grant ?? []));
    return [
      expectEqual("outcome of a guard whose rules are hidden", outcome, "ask"),
      expectEqual(
        "denied paths",
        runs[0]?.denials?.map(({ target }) => target),
        ["~/.guard/rules.txt"],
      ),
      expectEqual("outcome with the observed grant", (await fixture.fireEvent("PreToolUse")).outcome, "block"),
    ];
  },

  async "hook-denied-effect"(fixture) {
    fixture.declareHooks(USER_HOOKS, "Stop", "echo done > ~/.status");
    fixture.approveHooks();
    const session = { session_id: "probe" };
    const verdicts = [await fixture.fireEvent("Stop", session), await fixture.fireEvent("Stop", session)];
    const warningCounts = verdicts.map(({ messages }) => messages.filter((text) => text.includes("~/.status")).length);
    return [
      expectEqual("the write reached the user's HOME", fixture.hasFile("~/.status"), false),
      expectEqual("warnings for two runs in one session", warningCounts, [1, 0]),
      expectEqual("runs that record the denial", verdicts.filter(({ runs }) => runs[0]?.denials?.length).length, 2),
    ];
  },
} satisfies Record<string, Probe>;
