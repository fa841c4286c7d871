import { execa } from "execa";
import { expect, test } from "vitest";
import { createTestEnvironment } from "../support/environment.ts";
import { requireProgram } from "../support/prerequisites.ts";
import { startInTmux } from "../support/tmux.ts";

/** Each entry is the typed arguments, and the arguments after one Tab. */
const COMPLETIONS = [
  ["unin", "uninstall"],
  ["--vers", "--version"],
  ["help boun", "help boundaries"],
  ["test --hookc", "test --hookcell-only"],
  ["list --json --host cod", "list --json --host codex"],
  ["list --host=gem", "list --host=gemini"],
  ["install cla", "install claude"],
  ["exec -- gem", "exec -- gemini"],
  ["fire UserPromptS", "fire UserPromptSubmit"],
  ["goal res", "goal resume"],
  ["check --format sar", "check --format sarif"],
  ["check not", "check notes with spaces.json"],
  ["list --config not", "list --config notes with spaces.json"],
  // The file plugin.txt is not a candidate for a directory, and no file is one for free text.
  ["list --plugin plug", "list --plugin plugins"],
  ["log --since not", "log --since not"],
];

const POSIX_SETUP = `PS1='ready> '; hookcell() { echo "ran:$*"; }`;
const ZSH_START = "ZDOTDIR=$HOME zsh -d";

test.for([
  ["bash", "a sourced file", "script", "bash --rcfile ~/.bashrc", { "~/.bashrc": `${POSIX_SETUP}; source ~/script` }],
  [
    "zsh",
    "fpath",
    "functions/_hookcell",
    ZSH_START,
    { "~/.zshrc": `${POSIX_SETUP}; fpath=(~/functions $fpath); autoload compinit; compinit -u` },
  ],
  [
    "zsh",
    "a sourced file",
    "script",
    ZSH_START,
    { "~/.zshrc": `${POSIX_SETUP}; autoload compinit; compinit -u; source ~/script` },
  ],
  [
    "fish",
    "its completions directory",
    ".config/fish/completions/hookcell.fish",
    "fish",
    {
      "~/.config/fish/config.fish": `function fish_prompt; echo -n 'ready> '; end; function hookcell; echo "ran:$argv"; end`,
      // Without this directory, fish starts to index the manual pages in the background.
      "~/.local/share/fish/generated_completions/.keep": "",
      "~/.cache/fish/generated_completions/.keep": "",
    },
  ],
])("Tab completes in %s, from %s", async ([shell, , scriptPath, command, files], context) => {
  requireProgram(context, shell);
  requireProgram(context, "tmux");
  const fixture = createTestEnvironment();
  const { stdout: script } = await fixture.cli(["completion", shell]);
  fixture.write({
    ...files,
    [`~/${scriptPath}`]: script,
    "notes with spaces.json": "",
    "plugins/a": "",
    "plugin.txt": "",
  });
  const terminal = await startInTmux(fixture, command);
  const readResults = async () => (await terminal.readScreen()).match(/(?<=^ran:).*?(?=\/? *$)/gm) ?? [];
  for (const [index, [typed]] of COMPLETIONS.entries()) {
    await terminal.waitFor(/ready>$/);
    await terminal.sendKeys(`hookcell ${typed}`, "Tab", "Enter");
    await expect.poll(readResults, { timeout: 30_000 }).toHaveLength(index + 1);
  }
  expect(await readResults()).toEqual(COMPLETIONS.map(([, completed]) => completed));
});

test("every command and option in --help is completed", async (context) => {
  requireProgram(context, "fish");
  const fixture = createTestEnvironment();
  fixture.write({ script: (await fixture.cli(["completion", "fish"])).stdout });
  const listCandidates = async (line) => {
    const { stdout } = await execa("fish", ["-N", "-c", `source script; complete -C '${line}'`], {
      cwd: fixture.project,
      env: fixture.env,
    });
    return [...new Set(stdout.match(/^[^\s=]+/gm))].sort();
  };
  const readHelp = async (...args) => (await fixture.cli([...args, "--help"])).stdout;
  const commands = (await readHelp()).match(/(?<=^ {2})\w+/gm);
  expect(await listCandidates("hookcell ")).toEqual([...commands, "help"].sort());
  for (const command of commands) {
    const options = (await readHelp(command)).match(/(?<=^ {2})--[\w-]+/gm) ?? [];
    expect(await listCandidates(`hookcell ${command} --`)).toEqual([...options, "--help"].sort());
  }
});

test("an unknown shell is refused", async () => {
  expect(await createTestEnvironment().cli(["completion", "tcsh"])).toMatchObject({
    exitCode: 1,
    stdout: "",
    stderr: expect.stringContaining('no completion for "tcsh". Use bash, zsh, fish.'),
  });
});
