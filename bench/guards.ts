export const REFUSAL = "The benchmark guard says no";

/** A typical guard in each language: parses the payload, tests a pattern, and exits 2 on a match. */
export const GUARDS = {
  Python: {
    run: "/usr/bin/python3",
    file: "guard.py",
    code: `import json, re, sys
if re.search("forbidden", json.dumps(json.load(sys.stdin))):
    sys.stderr.write("${REFUSAL}")
    sys.exit(2)
`,
  },
  Node: {
    run: "node",
    file: "guard.js",
    code: `const event = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
if (/forbidden/.test(JSON.stringify(event))) {
  console.error("${REFUSAL}");
  process.exit(2);
}
`,
  },
  shell: { run: "sh", file: "guard.sh", code: `case $(cat) in *forbidden*) echo "${REFUSAL}" >&2; exit 2;; esac\n` },
};

export type Language = keyof typeof GUARDS;
