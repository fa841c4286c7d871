#!/bin/sh
# Runs a command with this machine's managed hooks and policy masked by tmpfs mounts, so that tests never load them.
mask_flags=
for directory in /etc/hookcell /etc/codex /etc/claude-code /etc/gemini-cli /etc/github-copilot /etc/qwen-code; do
  [ -d "$directory" ] && mask_flags="$mask_flags --tmpfs $directory"
done
[ -z "$mask_flags" ] || exec bwrap --dev-bind / / $mask_flags "$@"
exec "$@"
