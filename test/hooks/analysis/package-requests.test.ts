import { expect, test } from "vitest";
import { findPackageRequests } from "../../../hooks/analysis/package-requests.ts";

const INLINE_METADATA_SCRIPT = { path: "/p/guard.py", text: "# /// script\nimport demo\n", isShell: false };

function getFetchCommands(text, ...files) {
  const passages = [{ path: undefined, text, isShell: true }, ...files];
  return findPackageRequests(passages, {
    variables: new Map([["ROOT", "/p"]]),
    resolvePath: (path) => path,
    isInstalled: (name) => name === "tsc",
  }).map(({ commands }) => commands.map((words) => words.join(" ")));
}

test.each([
  ["npx -y demo@1.0.0 --fix $FILE", [["npx --yes -y --package demo@1.0.0 -c true"]]],
  ["cd x && npx -p a -p b tool", [["npx --yes -p a -p b -c true"]]],
  ["uvx ruff@0.5.0 check", [["uvx --from ruff==0.5.0 python -c "]]],
  ["uv tool run --from demo tool", [["uv tool run --from demo python -c "]]],
  ['uv run "$ROOT/guard.py" --flag', [["uv sync --script /p/guard.py"]]],
  ['uv run --python 3.12 --script "$(dirname "$0")/guard.py"', [["uv sync --python 3.12 --script /p/guard.py"]]],
  ["uv run --with demo other.py", [["uv run --with demo python -c "]]],
  ['npx "$TOOL"', [[]]],
  ["uv run other.py; npx --no-install prettier; npx -y tsc; echo npx demo; command -v npx", []],
])("the packages of `%s` are fetched without running it", (command, expected) => {
  expect(getFetchCommands(command, INLINE_METADATA_SCRIPT)).toEqual(expected);
});

test("a script whose shebang runs uv is detected", () => {
  const script = {
    ...INLINE_METADATA_SCRIPT,
    text: `#!/usr/bin/env -S uv run --script\n${INLINE_METADATA_SCRIPT.text}`,
  };
  expect(getFetchCommands("/p/guard.py", script)).toEqual([["uv sync --script /p/guard.py"]]);
});
