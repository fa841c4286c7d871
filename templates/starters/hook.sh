#!/bin/sh
# Refuses a forced git push. The event is JSON on stdin; exit 2 refuses, with stderr as the reason.
set -eu

command=$(jq -r '.tool_input.command // ""')

if printf '%s\n' "$command" | grep -Eq '(^|[^[:alnum:]_])git [^;&|]*push( [^;&|]*)? (--force|-f)([ ;&|]|$)'; then
  echo "A forced push can destroy other people's work. Use --force-with-lease." >&2
  exit 2
fi
