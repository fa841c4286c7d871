import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { substitutePathVariables } from "../../../hooks/shell/words.ts";

/** Substitutes `root` for PLUGIN_ROOT in `command`, runs the result in /bin/sh and returns stdout. */
function runInShell(command, root) {
  const text = substitutePathVariables(command, new Map([["PLUGIN_ROOT", root]]), true);
  return execFileSync("/bin/sh", ["-c", text], { env: { PLUGIN_ROOT: root, PATH: "/usr/bin:/bin" }, encoding: "utf8" });
}

test.each([
  "printf '[%s]' $PLUGIN_ROOT/x",
  "printf '[%s]' ${PLUGIN_ROOT}/x",
  "printf '[%s]' ${PLUGIN_ROOT:-.}/x",
  "printf '[%s]' \"${PLUGIN_ROOT}/x\"",
  "printf '[%s]' '${PLUGIN_ROOT}/x'",
  "X=${PLUGIN_ROOT}/x; printf '[%s]' \"$X\"",
  "echo \"$(printf '[%s]' $PLUGIN_ROOT/x)\"",
  "test -n $PLUGIN_ROOT && printf '[%s]' $PLUGIN_ROOT/x",
  'sh -c \'printf "[%s]" "${PLUGIN_ROOT}/x"\'',
])("a path with spaces stays one word in %s", (command) => {
  for (const root of ["/plain", "/Zoë Smith/my plugin"]) expect(runInShell(command, root).trim()).toBe(`[${root}/x]`);
});

test.each(["printf %s ${PLUGIN_ROOT}", "sh -c 'printf %s \"${PLUGIN_ROOT}\"'"])(
  "a path never becomes code in %s",
  (command) => {
    const root = "/a'$(echo ran)\"; `echo ran` *";
    expect(runInShell(command, root)).toBe(root);
  },
);
