# Blocks bash on the start barrier (descriptor 3) before it reads the script. The outer `bash -c` skips the barrier.
[[ -n ${BASH_EXECUTION_STRING-} ]] && return
unset BASH_ENV HOOKCELL_PRELOAD
echo >&3
read -r _ <&3 || exit
exec 3>&-
SECONDS=0
