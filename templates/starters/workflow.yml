name: hookcell

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - name: Install hookcell
        env:
          # Any package spec that npm accepts, such as the URL of a tarball or of a git repository.
          HOOKCELL_PACKAGE: ${{ vars.HOOKCELL_PACKAGE }}
        run: npm install --global "${HOOKCELL_PACKAGE:?Set this repository variable to the URL of a hookcell package}"
      - run: hookcell check --strict
      - run: hookcell test
