import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolvePackagePath } from "../../system/package.ts";
import { formatTiming, type Metric, measureInterleaved, withFixture } from "../measure.ts";

const PAYLOAD = JSON.stringify({
  hook_event_name: "PreToolUse",
  tool_name: "Bash",
  tool_input: { command: "rm -r x" },
});
const ANSWER = JSON.stringify({ decision: "block", reason: "rm -r x" });

const PLAIN_GUARD = `const { tool_input } = JSON.parse(readFileSync(0, "utf8"));
process.stdout.write(JSON.stringify({ decision: "block", reason: tool_input.command }));`;

/** The same guard with and without the helper. Node's ES module loader adds overhead, so CommonJS is measured too. */
const GUARDS = {
  "helper.mjs": `import { on } from "./hook.mjs";
on("PreToolUse", ({ tool_input }) => ({ block: tool_input.command }));`,
  "plain.mjs": `import { readFileSync } from "node:fs";\n${PLAIN_GUARD}`,
  "plain.cjs": `const { readFileSync } = require("node:fs");\n${PLAIN_GUARD}`,
};

export default function benchmarkHelper(): Promise<Metric[]> {
  return withFixture(async ({ env, writeFile }) => {
    writeFile("hook.mjs", readFileSync(resolvePackagePath("dist/hook.js"), "utf8"));
    const createGuardRunner = (name: keyof typeof GUARDS): (() => void) => {
      const script = writeFile(name, GUARDS[name]);
      return () => {
        const { stdout, stderr } = spawnSync(process.execPath, [script], { env, input: PAYLOAD, encoding: "utf8" });
        if (stdout !== ANSWER) throw new Error(`${name} did not refuse: ${stdout}${stderr}`);
      };
    };
    const { withHelper, module, commonJs } = await measureInterleaved(
      {
        withHelper: createGuardRunner("helper.mjs"),
        module: createGuardRunner("plain.mjs"),
        commonJs: createGuardRunner("plain.cjs"),
      },
      { rounds: 100 },
    );
    return [
      { name: "a guard on hookcell/hook", value: withHelper.p50, unit: "ms", detail: formatTiming(withHelper) },
      {
        name: "over the same ES module by hand",
        value: withHelper.p50 - module.p50,
        unit: "ms",
        atMost: 5,
        detail: formatTiming(module),
      },
      {
        name: "over CommonJS by hand",
        value: withHelper.p50 - commonJs.p50,
        unit: "ms",
        detail: formatTiming(commonJs),
      },
    ];
  });
}
