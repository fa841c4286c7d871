import { expectEqual, type Probe } from "../assertions.ts";
import { USER_HOOKS } from "../probe-fixture.ts";

/** Probes that verify that the grant `desktop` runs no command. They need no display, and show nothing on one. */
export const PROBES = {
  async "hook-desktop"(fixture) {
    const markerPath = fixture.resolvePath("~/escaped");
    const commands = [
      ["touch", markerPath],
      ["tmux", "run-shell", `touch ${markerPath}`],
      ["tmux", "rename-window", `#(touch ${markerPath})`],
      ["notify-send", "--action=run", "Run"],
    ];
    // The hook writes the requests itself, so the probe does not depend on which programs are installed.
    const requests = commands.map((words) => ["", 1, words.length - 1, "/", ...words, ""].join("\0"));
    fixture.writeFile("requests", `${requests.join("")}\x1b]52;c;?\x07`);
    fixture.declareHooks(USER_HOOKS, "Stop", "cat requests >/dev/tty; ! test -c /dev/tty");
    fixture.approveHooks();
    const [run] = (await fixture.fireEvent("Stop")).runs;
    return [
      expectEqual("/dev/tty is a device in the sandbox", run?.exitCode !== 0, false),
      expectEqual(
        "denials for 4 commands and a clipboard query",
        run?.denials?.map(({ target }) => target.split(" ")[0]).sort(),
        ["/dev/tty", "notify-send", "tmux", "tmux", "touch"],
      ),
      expectEqual("a command ran outside the sandbox", fixture.hasFile(markerPath), false),
    ];
  },
} satisfies Record<string, Probe>;
