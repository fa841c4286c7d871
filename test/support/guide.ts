import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { quoteShellWord } from "../../system/quote.ts";
import { CLI, createTestEnvironment, ROOT } from "./environment.ts";

const BLOCK_SEPARATOR = "\n--- next block ---\n";

/**
 * Runs the `sh` blocks of `page` in order in one shell, in the fixture's project with `hookcell` on PATH. Each
 * command must exit 0, or with the code in a trailing comment such as `# exits 2`. `prefix` is a wrapper command
 * for the shell, such as `withPrivateEtc(fixture)`; with a prefix, `sudo` only executes its arguments. Resolves
 * to the code and output of each block, and to the combined `output`.
 */
export async function runGuide(page, { fixture = createTestEnvironment(), prefix = [], env = {} } = {}) {
  const blocks = extractShellBlocks(readFileSync(resolve(ROOT, page), "utf8"));
  if (blocks.length === 0) throw new Error(`${page} has no sh block.`);
  const binDirectory = join(fixture.root, "guide/bin");
  const script = join(fixture.root, "guide/script.sh");
  fixture.write({
    [`${binDirectory}/hookcell`]: `#!/bin/sh\nexec ${quoteShellWord(process.execPath)} ${quoteShellWord(CLI)} "$@"\n`,
    ...(prefix.length > 0 && { [`${binDirectory}/sudo`]: '#!/bin/sh\nexec "$@"\n' }),
    [script]: `set -eo pipefail; exec 2>&1\n${blocks.map(withExitChecks).join(`\nprintf %s ${quoteShellWord(BLOCK_SEPARATOR)}\n`)}\n`,
  });

  const [program, ...args] = [...prefix, "bash", script];
  const { exitCode, stdout, stderr } = await execa(program, args, {
    cwd: fixture.project,
    extendEnv: false,
    env: { ...fixture.env, PATH: `${binDirectory}:${fixture.env.PATH}`, ...env },
    input: "",
    reject: false,
    stripFinalNewline: false,
  });
  const outputs = stdout.split(BLOCK_SEPARATOR);
  if (exitCode !== 0 || outputs.length < blocks.length) {
    const block = blocks[outputs.length - 1];
    throw new Error(`This block of ${page} exited ${exitCode}:\n${block}\nOutput:\n${outputs.at(-1)}${stderr}`);
  }
  return {
    fixture,
    output: outputs.join("\n"),
    blocks: blocks.map((code, index) => ({ code, output: outputs[index] })),
  };
}

function extractShellBlocks(markdown) {
  return Array.from(markdown.matchAll(/^( *)```sh\n(.*?)^\1```$/gms), ([, indent, code]) =>
    code.replace(new RegExp(`^${indent}`, "gm"), ""),
  );
}

function withExitChecks(code) {
  return code.replace(
    /^(.*\S)\s+# exits (\d+)\b.*$/gm,
    (_, command, expected) =>
      `${command} && status=0 || status=$?; [ $status = ${expected} ] || { echo "Expected exit code ${expected}, got $status."; exit 1; }`,
  );
}
