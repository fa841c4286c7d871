import { expect, test } from "vitest";
import { analyzeHookCommand } from "../../../hooks/trust/command-analysis.ts";

function analyzeCommand(command, env = {}) {
  const { scripts, unpinned, references } = analyzeHookCommand(
    { kind: "hook", handler: { type: "command", command, env } },
    false,
  );
  const paths = scripts
    .filter(({ missingDirectories }) => missingDirectories.length === 0)
    .map(({ path }) => path.replace("{project}/", "").replace(/^\.\//, ""));
  const uncovered = references.filter(({ path }) => !scripts.some((script) => script.path === path));
  return { paths: paths.toSorted(), labels: [...unpinned, ...uncovered.map(({ label }) => label)], scripts };
}

test.each([
  ["sh < h/a.sh", "h/a.sh"],
  ["bash -s -- x < h/a.sh", "h/a.sh"],
  ["python3 - < h/a.py", "h/a.py"],
  ["{ sh; } < h/a.sh", "h/a.sh"],
  ["(cd x && sh) < h/a.sh", "h/a.sh"],
  ["cat h/a.sh h/b.sh | sh", "h/a.sh", "h/b.sh"],
  ['sh -c "$(cat h/a.sh)"', "h/a.sh"],
  ['C=$(< h/a.sh); eval "$C"', "h/a.sh"],
  ["source <(cat h/a.sh)", "h/a.sh"],
  ["sh <<EOF\nsh h/a.sh\nEOF", "h/a.sh"],
  ["sh <<< 'sh h/a.sh'", "h/a.sh"],
  ["cat <<EOF\n$(sh h/a.sh)\nEOF", "h/a.sh"],
  ["D=$(cd h && pwd); sh h/a.sh", "h/a.sh"],
  ['D=$(cd h && pwd); sh "$D/a.sh"', "h/a.sh"],
  ["D=h; D=`D=x; echo`$D true; sh $D/a.sh", "h/a.sh"],
  ["(cd x); cd y | true; cd z & sh h/a.sh", "h/a.sh"],
  ["cd h || exit 1; sh a.sh", "h/a.sh"],
  ["cd x || sh h/a.sh", "h/a.sh"],
  ["[ -d h ] && cd h; sh a.sh", "a.sh", "h/a.sh"],
  ["if true; then S=a.sh; else S=b.sh; fi; sh $S", "a.sh", "b.sh"],
  ["case $1 in x) S=a.sh;; *) S=b.sh;; esac; sh ./c.sh", "c.sh"],
  ["for S in h/a.sh h/b.sh; do sh $S; done", "h/a.sh", "h/b.sh"],
  ['for S in h/*.sh; do sh "$S"; done', "h"],
  ["S=a.sh; while true; do sh $S; S=b.sh; done", "a.sh", "b.sh"],
  ["S=a.sh; for i in 1; do S=b.sh; true && break; S=a.sh; done; sh $S", "a.sh", "b.sh"],
  ['f() { sh "$1"; }; f h/a.sh', "h/a.sh"],
  ["f() { cd x; }; sh h/a.sh", "h/a.sh"],
  ["f() { sh a.sh; }; cd h && f", "h/a.sh"],
  ["pushd x && popd && sh h/a.sh", "h/a.sh"],
  ["env -C h sh a.sh", "h/a.sh"],
  ["S=b.sh; S=a.sh sh -c 'sh $S'; sh $S", "a.sh", "b.sh"],
  ["sh -c 'cd x'; sh h/a.sh", "h/a.sh"],
  ["sh -c 'sh \"$1\"' sh h/a.sh", "h/a.sh"],
  ['C="sh h/a.sh"; $C', "h/a.sh"],
  ["eval 'cd h' && eval sh a.sh", "h/a.sh"],
  ["trap 'sh h/a.sh' EXIT", "h/a.sh"],
  ["BASH_ENV=h/a.sh bash -c true", "h/a.sh"],
  ["NODE_OPTIONS='--require ./h/a.js' node -e 1", "h/a.js"],
  ["node --import=./h/a.js h/b.js", "h/a.js", "h/b.js"],
  ["bash -Ec -e 'sh h/a.sh'", "h/a.sh"],
  ["python3 -uWignore h/a.py", "h/a.py"],
  ["timeout -s KILL 5 h/a.sh", "h/a.sh"],
  ["awk -fh/a.awk", "h/a.awk"],
])("every candidate is found, with no label, in %s", (command, ...expectedPaths) => {
  expect(analyzeCommand(command)).toMatchObject({ paths: expectedPaths, labels: [] });
});

test.each([
  "sh",
  "jq -r .script | sh",
  "sed s/a/b/ h/a.sh | bash",
  "sh /dev/fd/3 3< h/a.sh",
  "exec < h/a.sh; sh",
  "S=a.sh; read S; sh $S",
  "S=a.sh; printf -v S b.sh; sh $S",
  "S=a.sh; S+=x; sh $S",
  "S=1; : $((S = 2)); sh $S.sh",
  "S=a; while true; do S=$S/a; done; sh $S",
  "S=a.sh; declare -n S=T; sh $S",
  "S=a.sh; sh -c 'sh $S'",
  "S=a.sh; . ./b.sh; sh $S",
  'sh "${GUARD:-a.sh}"',
  "sh */a.sh",
  "sh h/{a,b}.sh",
  "sh ~root/a.sh",
  "cd -; sh a.sh",
  "CDPATH=x; cd h; sh a.sh",
  'eval "$CODE"',
  'trap "$CODE" EXIT',
  "env -S 'sh h/a.sh'",
  "PATH=h:$PATH cat",
  "PYTHONPATH=lib python3 h/a.py",
  "LD_PRELOAD=./a.so cat",
  "node --env-file=.env h/a.js",
  "node -r tool h/a.js",
  "node --run check",
  "bash -l h/a.sh",
  "perl -Ilib h/a.pl",
  "perl -e 'do \"./a.pl\"'",
  "awk 'BEGIN { system(\"./a.sh\") }'",
  "sed -n '1e ./a.sh'",
  "jq 'include \"a\"; .'",
  "sh h/run.sh tools/a.py",
  "ls | xargs sh",
  "find h -exec sh {} ';'",
  "f() { f; f; }; f",
  "constructor; __proto__",
])("code that cannot be pinned is labelled in %s", (command) => {
  expect(analyzeCommand(command).labels).not.toEqual([]);
});

test.each(["xargs -n 1 h/a.sh", "find . -exec h/a.sh {} +"])("the script is found in %s", (command) => {
  expect(analyzeCommand(command).paths).toEqual(["h/a.sh"]);
});

test("the hook's env can name a script", () => {
  expect(analyzeCommand("bash -c true", { BASH_ENV: "${CLAUDE_PROJECT_DIR}/h/a.sh" }).paths).toEqual(["h/a.sh"]);
});

test("a path derived from the working directory is relative", () => {
  expect(analyzeCommand('D=$(pwd); sh "$D/a.sh"').scripts).toMatchObject([{ path: "{project}/a.sh", relative: true }]);
});
