#!/bin/sh
# Runs Vitest's Landlock projects without user namespaces. Their user may be unable to reach the caller's uv, so it
# gets a copy.
tools_directory=$(mktemp -d) && chmod 755 "$tools_directory" || exit
trap 'rm -r "$tools_directory"' EXIT
for program in uv uvx; do
  path=$(command -v $program) && install "$path" "$tools_directory"
done

# Leading arguments can be bubblewrap's options.
run_without_namespaces() {
  PATH=$tools_directory:$PATH XDG_DATA_HOME=/dev/shm sh scripts/isolate.sh sh test/support/forbid-namespaces.sh \
    "$@" --configLoader native --no-cache --passWithNoTests
}
run_without_namespaces vitest run --project landlock "$@" &&
  run_without_namespaces --tmpfs /var/tmp --setenv TMPDIR /var/tmp vitest run --project landlock-limits --maxWorkers 1 "$@"
