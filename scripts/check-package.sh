#!/usr/bin/env bash
# Packs the built tree, installs the tarball outside the checkout, and uses it as a user would.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

tarball=$work/$(npm pack --silent --ignore-scripts --pack-destination "$work" | tail -n 1)
npx publint --strict "$tarball"
npx attw --profile esm-only "$tarball"

MAX_INSTALLED_BYTES=75000000

# Runs `npm install` with the arguments, and fails if it prints a warning.
install_without_warnings() {
  npm install --loglevel=warn --no-audit --no-fund "$@" 2>&1 | tee "$work/install.log"
  if grep -qiE 'warn|deprecated' "$work/install.log"; then
    echo "Expected no warning from: npm install $*" >&2
    exit 1
  fi
}

check_types() {
  "$checkout/node_modules/.bin/tsc" --noEmit --strict --allowImportingTsExtensions --module nodenext --target esnext --types node "$@"
}

echo "Installing the tarball globally"
install_without_warnings --global --prefix "$work/global" "$tarball"
installed_bytes=$(du --summarize --block-size=1 "$work/global" | cut -f1)
echo "Installed size: $((installed_bytes / 1000000)) MB"
if ((installed_bytes > MAX_INSTALLED_BYTES)); then
  echo "Expected an installed size of at most $MAX_INSTALLED_BYTES bytes, got $installed_bytes." >&2
  exit 1
fi
grep -q '^gpt-tokenizer .*(MIT)$' "$work/global/lib/node_modules/hookcell/dist/THIRD-PARTY-NOTICES.txt"

echo "Installing from a git URL"
git init --quiet "$work/repository"
tar --create --exclude=./.git --exclude=./node_modules --exclude=./dist . | tar --extract --no-same-owner --directory "$work/repository"
git -C "$work/repository" add --all
git -C "$work/repository" -c user.name=test -c user.email=test@example.com commit --quiet --message "Add the tree"
mkdir -p "$work/from-git" "$work/user" "$work/home/app/.claude"
cd "$work/from-git"
echo '{ "private": true }' >package.json
install_without_warnings "git+file://$work/repository"
node_modules/.bin/hookcell --version
# npm cannot build a git dependency of a global install, so the README packs it first.
install_without_warnings --global --prefix "$work/global-from-git" "./$(npm pack --silent "git+file://$work/repository")"
"$work/global-from-git/bin/hookcell" --version

cd "$work/user"
echo '{ "type": "module", "private": true }' >package.json
install_without_warnings "$tarball"

echo "Loading every bundled package"
for file in node_modules/hookcell/dist/vendor/*.js; do node "$file"; done

echo "Type-checking the declarations without the optional peers"
check_types $(node -p 'Object.entries(require("hookcell/package.json").exports).flatMap(([key, { types }]) => types && !["./ai", "./claude-agent-sdk", "./openai-agents"].includes(key) ? `node_modules/hookcell/${types}` : []).join(" ")')

echo "Importing every export"
for name in $(node -p 'Object.keys(require("hookcell/package.json").exports).filter((key) => !/json|openai-agents|\*/.test(key)).join(" ")'); do
  node --input-type=module -e "if (Object.keys(await import('hookcell${name#.}')).length === 0) process.exit(1)"
done

echo "Type-checking the examples against the installed package"
# npm reports a build script for better-sqlite3 when it reads that package from a lock file.
npm install --loglevel=error ai zod @openai/agents
node --input-type=module -e 'import { createGuard } from "hookcell/openai-agents"'
cp -r node_modules/hookcell/examples .
check_types --skipLibCheck $(find examples -name '*.ts')

echo "Running the main job, the gateway and the boundary table"
cd "$work/home/app"
hookcell() { env -i HOME="$work/home" PATH="$(dirname "$(command -v node)"):/usr/bin:/bin" "$work/global/bin/hookcell" "$@"; }
mkdir .hookcell
echo '{ "hooks": { "PreToolUse": [{ "hooks": [{ "type": "command", "command": "echo refused >&2; exit 2" }] }] } }' >.hookcell/hooks.json
hookcell trust --all --yes >/dev/null
[[ $(hookcell fire PreToolUse </dev/null || true) == "block: refused"* ]]
[[ $(hookcell fire PreToolUse --sample | hookcell hook --host claude) == *'"permissionDecision":"deny"'* ]]
hookcell boundaries
