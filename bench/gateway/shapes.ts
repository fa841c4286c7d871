// Hooks with the structure and size of published ones. Each exits 2 if the payload contains "forbidden".
import { GUARDS, REFUSAL } from "../guards.ts";
import type { HookCase } from "./case.ts";

const ROOT = `\${CLAUDE_PLUGIN_ROOT}`;

const generateItems = (count: number, format: (index: number) => string): string[] =>
  Array.from({ length: count }, (_, index) => format(index));

const formatPythonRule = (index: number): string => `
def check_${index}(text, options=None):
    words = [word.strip("'") for word in text.split() if not word.startswith("#")]
    for position, word in enumerate(words):
        if word == "tool-${index}" and "--force" in words[position:]:
            return {"rule": ${index}, "reason": f"{word} at {position}", "options": options or {}}
    return None
`;

const formatNodeRule = (index: number): string =>
  `function r${index}(t,o={}){let w=t.split(/\\s+/).filter(e=>!e.startsWith("#"));for(let[i,e]of w.entries())` +
  `if(e==="tool-${index}"&&w.slice(i).includes("--force"))return{rule:${index},reason:\`\${e} at \${i}\`,...o};return null}`;

/** Returns a package of `moduleCount` modules, and a script that imports it inside a `try` block. */
function createPythonPackage(moduleCount: number, ruleCount: number, scriptRuleCount: number): Record<string, string> {
  const libraries = ["re", "glob", "dataclasses", "typing", "functools", "pathlib", "subprocess", "hashlib", "shlex"];
  const formatRules = (count: number): string => generateItems(count, formatPythonRule).join("");
  const names = generateItems(moduleCount, (index) => `group_${index}`);
  const modules = names.map((name, index) => [
    `rules/${name}.py`,
    `import ${libraries[index % libraries.length]}\n${formatRules(ruleCount)}`,
  ]);
  const script = `import json, os, sys
sys.path.insert(0, os.environ["CLAUDE_PLUGIN_ROOT"])
try:
    from rules import ${names.join(", ")}
except ImportError as error:
    sys.exit(str(error))
${formatRules(scriptRuleCount)}
text = json.dumps(json.load(sys.stdin))
if "forbidden" in text or any(group.check_0(text) for group in (${names.join(", ")})):
    sys.stderr.write("${REFUSAL}")
    sys.exit(2)
`;
  return { ...Object.fromEntries(modules), "rules/__init__.py": "", "hooks/guard.py": script };
}

const formatNodeVerdict = (rules: string): string =>
  `if(t.includes("forbidden")||${rules}.some(r=>r(t))){console.error("${REFUSAL}");process.exit(2)}`;

/** Returns the source of `count` functions, and an array `rules` of every tenth. */
function formatNodeRules(count: number): string {
  const calledRules = generateItems(count / 10, (index) => `r${index * 10}`);
  return `${generateItems(count, formatNodeRule).join("")}const rules=[${calledRules}];`;
}

function defineShape(command: string, pluginFiles: Record<string, string>): HookCase {
  const [payload, trigger] = [{ tool_input: { command: "git status" } }, { tool_input: { command: "forbidden" } }];
  return { event: "PreToolUse", handler: { command }, pluginFiles, payload, trigger, expectedText: REFUSAL };
}

const defineSmallShape = ({ run, file, code }: (typeof GUARDS)["shell"]): HookCase =>
  defineShape(`${run} "${ROOT}/${file}"`, { [file]: code });

export const SHAPES = {
  "small-python": defineSmallShape(GUARDS.Python),
  "small-node": defineSmallShape(GUARDS.Node),
  "small-shell": defineSmallShape(GUARDS.shell),
  "python-package": defineShape(`python3 "${ROOT}/hooks/guard.py"`, createPythonPackage(12, 12, 0)),
  "python-wrapper": defineShape(`bash "${ROOT}/hooks/python.sh" "${ROOT}/hooks/guard.py"`, {
    ...createPythonPackage(12, 120, 500),
    "hooks/python.sh": `for name in python3 python; do
  version=$("$name" -c 'import sys; print(sys.version_info[0])' 2>/dev/null) || continue
  [ "$version" = 3 ] && exec "$name" "$@"
done
exit 1
`,
  }),
  "minified-module": defineShape(`node "${ROOT}/dist/guard.js"`, {
    "package.json": '{ "type": "module" }',
    "dist/chunk.js": `import{spawnSync as a}from"node:child_process";import{createHash as b}from"node:crypto";import{homedir as c}from"node:os";${formatNodeRules(3000)}export{rules as r};`,
    "dist/guard.js": `import{r as s}from"./chunk.js";let t="";for await(let c of process.stdin)t+=c;${formatNodeVerdict("s")}`,
  }),
  "node-bootstrap": defineShape(
    `node -e "require(require('path').join(process.env.CLAUDE_PLUGIN_ROOT,'bootstrap.js'))" guard.js`,
    {
      ...Object.fromEntries(
        generateItems(15, String).map((name) => [`lib/${name}.js`, `${formatNodeRules(60)}module.exports=rules;`]),
      ),
      "bootstrap.js": `const input = require("fs").readFileSync(0);
const script = require("path").join(__dirname, process.argv[1]);
const { status, stderr } = require("child_process").spawnSync(process.execPath, [script], { input });
process.stderr.write(stderr);
process.exitCode = status;
`,
      "guard.js": `require("crypto");const t=require("fs").readFileSync(0,"utf8");
${formatNodeVerdict(`[${generateItems(15, (index) => `...require("./lib/${index}.js")`)}]`)}`,
    },
  ),
  "uv-script": defineShape(`uv run "${ROOT}/guard.py"`, {
    "guard.py": `# /// script\n# requires-python = ">=3.8"\n# ///\nfrom pathlib import Path\n${GUARDS.Python.code}`,
  }),
  "bash-jq": defineShape(`bash "${ROOT}/guard.sh"`, {
    "guard.sh": `text=$(jq -r '.tool_input.command // .prompt // .last_assistant_message // empty')
if echo "$text" | grep -q forbidden; then echo "${REFUSAL}" >&2; exit 2; fi
`,
  }),
} satisfies Record<string, HookCase>;
