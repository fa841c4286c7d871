# A hook that hangs, with one child of each kind that a process-group kill or a process-tree walk would miss. Every
# process exits after 60 s, in case the sandbox fails to kill it.
child="echo >> children.$$; exec sleep 60"
: > "children.$$"
(sh -c "$child" &)
setsid sh -c "$child" &
(setsid sh -c "$child" &)
until [ "$(wc -l < "children.$$")" -ge 3 ]; do sleep 0.01; done
: > hanging
exec sleep 60
