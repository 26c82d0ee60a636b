name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup toolchain install 1.100.1 --profile minimal -c clippy -c rustfmt && rustup default 1.100.1
      - uses: actions/cache@v5
        with:
          path: ~/.cache/huggingface/hub
          key: models-${{ hashFiles('cases/models/**', 'tests/fixtures/models/reference.json') }}
          restore-keys: models-
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cargo/registry
            target
          key: build-${{ hashFiles('Cargo.*', '.ci/run') }}
      - run: bash .ci/run

  # The same bits, and the same snapshots, on another architecture.
  arm:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.100.1 --profile minimal && rustup default 1.100.1
      - run: cargo test --locked
