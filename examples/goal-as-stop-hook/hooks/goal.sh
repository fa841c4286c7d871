#!/bin/sh
# Approximates the goal extension with a Stop hook. Exit code 2 sends stderr to the model and continues the turn.
# A hook cannot add tools, count tokens or start a turn. The only limit is HOOKCELL_STOP_BLOCK_LIMIT.
cd "$CLAUDE_PROJECT_DIR" || exit 1
[ -f GOAL.md ] || exit 0

if [ ! -f goal-check.sh ]; then
  echo '{"continue": false, "stopReason": "GOAL.md needs a goal-check.sh that says when it is met."}'
  exit 0
fi
output=$(sh goal-check.sh 2>&1 </dev/null) && exit 0

{
  echo "The goal is not met (reminder $((${HOOKCELL_STOP_BLOCKS:-0} + 1)) of ${HOOKCELL_STOP_BLOCK_LIMIT:-8}). Keep working on all of it."
  printf '<objective>\n%s\n</objective>\n' "$(sed 's/&/\&amp;/g; s/</\&lt;/g; s/>/\&gt;/g' GOAL.md)"
  printf 'goal-check.sh said:\n%s\n' "$output" | tail -n 40
} >&2
exit 2
