import { describe, expect, test } from "vitest";
import { CLAUDE_ROWS } from "./claude-rows.ts";
import { CODEX_ROWS } from "./codex-rows.ts";
import { createCoverageFixture } from "./fixture.ts";
import { GEMINI_ROWS } from "./gemini-rows.ts";

/**
 * One table for each agent:
 * - `events` fire exactly once in a turn with one shell call.
 * - `forms` build a handler from a shell command.
 * - `locations` write a `hooks` table to one location.
 * - `modes` have `setUp`, the `expected` runner by location or by `default`, an optional `prefix` of the agent's
 *   command and optional `args`, and an optional `notice` that the session must show exactly once. With
 *   `expectedNext`, `list` and a second session must give that result instead.
 */
const TABLES = [CLAUDE_ROWS, CODEX_ROWS, GEMINI_ROWS];

describe.each(TABLES)("$agent", ({ agent, events, forms, locations, modes }) => {
  const probes = Object.keys(locations).flatMap((location) =>
    events.flatMap((event) =>
      Object.keys(forms).map((form) => ({ location, event, form, name: `${location}-${event}-${form}` })),
    ),
  );
  const mapProbes = (getValue) => Object.fromEntries(probes.map((probe) => [probe.name, getValue(probe)]));

  test.each(Object.entries(modes))(
    "with %s, each hook runs once, by the runner that list names",
    async (_name, mode) => {
      const fixture = await createCoverageFixture(agent);
      for (const [location, writeHooks] of Object.entries(locations)) {
        const listHandlers = (event) =>
          probes
            .filter((probe) => probe.location === location && probe.event === event)
            .map(({ form, name }) => forms[form](fixture.createProbe(name)));
        await writeHooks(fixture, Object.fromEntries(events.map((event) => [event, [{ hooks: listHandlers(event) }]])));
      }
      await mode.setUp?.(fixture);
      const { output, exitCode } = await fixture.runTurn([{ shell: "true" }], { prefix: mode.prefix, args: mode.args });
      expect(exitCode, output).toBe(0);

      const expandRunners = (runners) => mapProbes(({ location }) => runners[location] ?? runners.default);
      const expected = expandRunners(mode.expected);
      const listRunners = await fixture.readRunners();
      expect(
        mapProbes(({ name }) => listRunners(name).join() || "none"),
        output,
      ).toEqual(expected);
      if (mode.notice) expect(output.split("\n").filter((line) => line.includes(mode.notice))).toHaveLength(1);
      // `list` describes a session that is started without a prefix or arguments.
      if ((mode.prefix || mode.args) && !mode.expectedNext) return;
      const expectedNext = expandRunners(mode.expectedNext ?? mode.expected);
      const { hooks } = await fixture.readListing();
      const findRunner = ({ name }) => hooks.find(({ command }) => command.includes(`probe:${name};`))?.runner;
      expect(mapProbes(findRunner)).toEqual(expectedNext);
      if (!mode.expectedNext) return;

      const next = await fixture.runTurn([{ shell: "true" }], { args: mode.args });
      const listAllRunners = await fixture.readRunners();
      expect(
        mapProbes(({ name }) => listAllRunners(name)),
        next.output,
      ).toEqual(
        mapProbes(({ name }) => [expected[name], expectedNext[name]].filter((runner) => runner !== "none").sort()),
      );
      expect(next.output).not.toContain("outside the sandbox");
    },
  );
});
