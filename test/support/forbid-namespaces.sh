#!/bin/sh
# Runs a command as an ordinary user who cannot create a user namespace, as in a default container. The command has a
# PID namespace of its own. Under root, that user is `nobody`, which has uid 1000 inside: the host's other owners,
# root included, appear as 65534.
[ "$(id -u)" != 0 ] || exec setpriv --reuid 65534 --regid 65534 --clear-groups sh "$0" "$@"
exec bwrap --die-with-parent --unshare-user --uid 1000 --gid 1000 --disable-userns --unshare-pid \
  --dev-bind / / --proc /proc --tmpfs /dev/shm "$@"
