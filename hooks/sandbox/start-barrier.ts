// Descriptor 3 of a suspended process is its start barrier. The process writes a line when ready, and resumes after
// reading a line. EOF means that hookcell has exited. `--die-with-parent` takes effect only after sandbox startup, so
// without the barrier an early kill would leave the command running.

/** Shell code that signals readiness on the start barrier, then blocks until `resume`. Exits on EOF. */
export const WAIT_AT_BARRIER = "echo >&3; read _ <&3 || exit;";

/** Shell code that closes the start barrier and replaces the shell with its arguments. */
export const EXEC_COMMAND = 'exec "$@" 3>&-';
