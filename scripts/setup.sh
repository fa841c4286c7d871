#!/bin/sh
# Makes a fresh clone ready to run: system packages, dependencies and the build.
# Usage: setup.sh [PROGRAM:PACKAGE]…   names further programs to install where they are missing.
set -eu
cd "$(dirname "$0")/.."

major=$(node -p 'parseInt(process.versions.node)')
[ "$major" -ge 26 ] || { echo "hookcell needs Node 26 or later, and this is $(node --version)." >&2; exit 1; }

needs="bwrap:bubblewrap perl:perl $*"

missing=
for need in $needs; do
  command -v "${need%%:*}" >/dev/null || missing="$missing ${need#*:}"
done

if [ -n "$missing" ]; then
  sudo=
  [ "$(id -u)" = 0 ] || sudo=sudo
  echo "Installing from the system's package manager${sudo:+, with sudo}:$missing" >&2
  if command -v apt-get >/dev/null; then
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
  elif command -v dnf >/dev/null; then $sudo dnf install -y $missing
  elif command -v zypper >/dev/null; then $sudo zypper install -y $missing
  elif command -v pacman >/dev/null; then $sudo pacman -S --needed --noconfirm $missing
  elif command -v apk >/dev/null; then $sudo apk add $missing
  else
    echo "No known package manager was found. Install these and try again:$missing" >&2
    exit 1
  fi >&2
fi

if [ -d node_modules ] && ! [ package-lock.json -nt node_modules/.package-lock.json ]; then
  npm run --silent build
else
  echo "Installing dependencies and building." >&2
  npm ci --include=dev --loglevel=error >&2
fi
