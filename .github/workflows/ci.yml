name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Allow user namespaces on this throwaway machine
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install Node and micromamba where only root can write them
        run: |
          sudo cp -r --remove-destination "$(dirname "$(command -v node)")"/../{bin,lib} /usr/local
          sudo install "$(command -v micromamba)" /usr/local/bin
          sudo chown root /usr/local /usr/local/bin /usr/local/bin/node
          sudo chmod go-w /usr/local /usr/local/bin /usr/local/bin/node
      - name: Run as root, which some tests require
        run: sudo --set-home CI=true .ci/run
