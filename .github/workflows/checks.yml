name: Checks

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-latest
    # .ci/run installs Debian's Postgres and Chromium. Node 20 is the oldest that Postern starts on.
    container:
      image: node:20-bookworm
      options: --init
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The upgrade tests run the released commit.
          fetch-depth: 0
      # The packaging test installs from this checkout, which the container's user does not own.
      - run: git config --global --add safe.directory '*'
      - run: .ci/run
