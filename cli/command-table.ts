import { HookcellError } from "../system/errors.ts";
import { type Command, formatSuggestion } from "./command.ts";

/** Command summaries, grouped by `--help` heading. Each command name is a file in `commands/`. */
export const COMMANDS: Record<string, Record<string, string>> = {
  "Run hooks": {
    fire: "Run the hooks of one event and print the verdict",
    list: "List the hooks, their trust, and problems in their files",
    trust: "Review hooks and approve them",
    revoke: "Revoke the approvals of hooks",
    disable: "Disable hooks",
    enable: "Re-enable disabled hooks",
  },
  "Integrate with an agent": {
    install: "Put the agents' hooks behind the gateway",
    exec: "Start an agent with a gateway that a project cannot turn off",
    uninstall: "Remove the gateway and restore an agent's hooks",
    hook: "The gateway: read one event and print the response in the agent's format",
  },
  "Write hooks": {
    init: "Create a hook or a plugin, with tests",
    check: "Validate hook config without running any hook",
    test: "Run test cases through the real sandbox",
    prepare: "Fetch the packages that a hook needs, once",
  },
  "Operate and review": {
    policy: "Print the effective policy and where each value comes from",
    log: "Show past runs and approvals",
    export: "Send pending runs and approvals to the collector now",
    doctor: "Probe the sandbox, the policy, the agents and the databases",
    report: "Write a security report",
    boundaries: "Verify the failure-boundary table on this machine",
  },
  "Run an agent": {
    run: "Run the agent host, with hooks, extensions and goals",
    thread: "List or delete stored threads",
    goal: "Show or change a thread's goal",
    memories: "List, edit or delete the notes learned from past threads",
    apps: "Log in to remote MCP servers, log out, or list them",
    serve: "Serve the host as JSON-RPC lines on stdio",
  },
  "Set up a shell": {
    completion: "Print the completion script for bash, zsh or fish",
  },
};

/** Commands that only hookcell spawns, omitted from `--help`. */
const INTERNAL_COMMANDS = ["resident", "probe", "guard-masks"];

export const COMMAND_SUMMARIES = new Map(Object.values(COMMANDS).flatMap((group) => Object.entries(group)));

export async function loadCommand(name: string): Promise<Command> {
  if (!COMMAND_SUMMARIES.has(name) && !INTERNAL_COMMANDS.includes(name)) {
    const suggestion = formatSuggestion(name, [...COMMAND_SUMMARIES.keys(), "help", "--version"]);
    throw new HookcellError("usage", `There is no command "${name}".${suggestion}`, "See: hookcell --help");
  }
  const module: { default: Command } = await import(`./commands/${name}.ts`);
  return module.default;
}
