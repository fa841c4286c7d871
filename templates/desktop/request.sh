#!/bin/sh
# Mounted over notify-send, the sound players and tmux. Sends the command line to hookcell, which validates and runs it.
# A request is a sequence of NUL-terminated fields, after a NUL. A pipe does not interleave writes of up to 4096 bytes.
program=${0##*/}
printf '%s\0' '' "$$" "$#" "$PWD" "$program" "$@" >/dev/tty || exit
[ "$program" = tmux ] || exit 0

# hookcell appends one line for each tmux request: the pid, the exit code, and the output.
exec </run/hookcell/desktop-replies
until IFS= read -r reply && [ "${reply%% *}" = "$$" ]; do
  [ -n "$reply" ] || /bin/sleep 0.01
done
reply=${reply#* }
output=${reply#* }
[ -z "$output" ] || printf '%s\n' "$output"
exit "${reply%% *}"
