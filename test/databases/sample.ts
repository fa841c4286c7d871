/** The files of the HOME in which the stored samples were written. */
export const HOME_FILES = {
  ".config/hookcell/hooks.json": JSON.stringify({
    hooks: {
      PreToolUse: [{ matcher: "Bash", hooks: [{ command: "sh ~/hooks/guard.sh", grants: ["env:LEVEL"] }] }],
      SubagentStop: [{ hooks: [{ command: "echo Not yet >&2; exit 2" }] }],
      Notification: [{ hooks: [{ command: "true" }] }],
    },
  }),
  ".config/hookcell/config.toml": 'plugins = ["~/kit"]\nlog.payloads = true\nlimits.stop_blocks = 1\n',
  "hooks/guard.sh": "grep -q forbidden && { echo No >&2; exit 2; }\nexit 0\n",
  "kit/.claude-plugin/plugin.json": '{ "name": "kit" }',
  "kit/skills/review/SKILL.md": "---\nname: review\ndescription: Reviews.\n---\nRead every line.\n",
};

/** Database paths, relative to the state directory. */
export const DATABASES = [
  "trust.db",
  "log.db",
  "threads.sqlite",
  ...["goal", "queue", "skills"].map((name) => `extensions/${name}/${name}.sqlite`),
];

export const LOAD_SKILL = { tool: "Skill", input: { skill: "kit:review" } };
