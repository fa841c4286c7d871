import { HookcellError } from "../../system/errors.ts";
import { defineCommand } from "../command.ts";
import { renderBashScript } from "../completion/bash.ts";
import { renderFishScript } from "../completion/fish.ts";
import { listCommandSpecs } from "../completion/specs.ts";
import { renderZshScript } from "../completion/zsh.ts";
import { printLine } from "../terminal.ts";

const RENDERERS = new Map(Object.entries({ bash: renderBashScript, zsh: renderZshScript, fish: renderFishScript }));
const SHELLS = [...RENDERERS.keys()];

export default defineCommand({
  usage: `completion ${SHELLS.join("|")}`,
  description: `Prints the shell's completion script. Write it to a file, and again after an upgrade:
  hookcell completion bash > ~/.hookcell.bash      # source it in ~/.bashrc
  hookcell completion zsh > DIR/_hookcell          # DIR is in $fpath
  hookcell completion fish > ~/.config/fish/completions/hookcell.fish`,
  maxArgs: 1,
  options: {},
  async run({ args: [shell] }) {
    const renderScript = RENDERERS.get(shell ?? "");
    if (!renderScript) {
      const message = shell === undefined ? "The shell argument is missing." : `There is no completion for "${shell}".`;
      throw new HookcellError("usage", message, `Use ${SHELLS.join(", ")}.`);
    }
    printLine(renderScript(await listCommandSpecs()));
    return 0;
  },
});
