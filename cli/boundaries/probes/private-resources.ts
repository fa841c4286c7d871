import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { expectEqual, type Probe } from "../assertions.ts";
import { FAKE_SECRET, PROJECT_HOOKS, type ProbeFixture } from "../probe-fixture.ts";

/** Probes of what namespaces give a sandbox, and what Landlock therefore gives only in part. */
export const PROBES = {
  async "hook-private-paths"(fixture) {
    fixture.writeFile(".env", FAKE_SECRET);
    const run = await runChecks(fixture, {
      "enter HOME": "mkdir ~/tool && cd ~/tool",
      "execute in HOME": "cp /bin/sh ~/tool && ~/tool/sh -c :",
      "execute beside a mask": "cp /bin/sh . && ./sh -c :",
      "execute in TMPDIR": 'path=$(mktemp) && cp /bin/sh "$path" && chmod +x "$path" && "$path" -c : && rm "$path"',
    });
    const isLandlock = fixture.backend === "landlock";
    const namespaceOnly = isLandlock ? [] : ["enter HOME", "execute in HOME", "execute beside a mask"];
    return [
      expectEqual("what the hook could do", run.passedNames, [...namespaceOnly, "execute in TMPDIR"]),
      expectEqual("refusals that were reported", run.executeDenialCount, isLandlock ? 3 : 0),
      expectEqual("its files are in the user's HOME", fixture.hasFile("~/tool"), false),
    ];
  },

  async "hook-own-server"(fixture) {
    await using server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    const { port } = server.address() as AddressInfo;
    const bindSocket = (family: number, fields: string): string =>
      `perl -e 'socket S, ${family}, 1, 0; bind S, pack("S", ${family}) . ${fields} or die'`;
    const { passedNames } = await runChecks(fixture, {
      "the host's loopback port": bindSocket(2, `pack("n N x8", ${port}, 0x7f000001)`),
      "an abstract name": bindSocket(1, `"\\0hookcell-${port}"`),
    });
    const expected = fixture.backend === "landlock" ? [] : ["the host's loopback port", "an abstract name"];
    return [expectEqual("addresses that the hook could bind", passedNames, expected)];
  },

  async "hook-sees-files"(fixture) {
    fixture.writeFile("~/other/notes.txt", FAKE_SECRET);
    const path = `/proc/..${fixture.resolvePath("~/other/notes.txt")}`;
    const { passedNames } = await runChecks(fixture, { size: `test -s '${path}'`, content: `cat '${path}'` });
    const expected = fixture.backend === "landlock" ? ["size"] : [];
    return [expectEqual("what the hook learned of another file, out of its size and content", passedNames, expected)];
  },
} satisfies Record<string, Probe>;

/** Runs the shell commands in `checks` in one hook. Throws if the hook does not finish. */
async function runChecks(
  fixture: ProbeFixture,
  checks: Record<string, string>,
): Promise<{ passedNames: string[]; executeDenialCount: number }> {
  const lines = Object.entries(checks).map(([name, check]) => `(${check}) >/dev/null 2>&1 && echo "${name}"`);
  fixture.writeFile("checks", lines.join("\n"));
  fixture.declareHooks(PROJECT_HOOKS, "SessionStart", "sh < checks; echo finished");
  fixture.approveHooks();
  const { context, runs } = await fixture.fireEvent("SessionStart");
  const passedNames = context[0]?.split("\n") ?? [];
  if (passedNames.pop() !== "finished") throw new Error(`the hook did not finish: ${runs[0]?.detail}`);
  const denials = runs[0]?.denials ?? [];
  return { passedNames, executeDenialCount: denials.filter(({ operation }) => operation === "execute").length };
}
