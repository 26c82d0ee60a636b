name: Large suites
on:
  schedule:
    - cron: "17 3 * * 0"
  workflow_dispatch:
    inputs:
      tests:
        description: The model and suite to run
        type: choice
        options:
          - smollm2-135m::full
          - smollm2-360m::quick
          - galactica-125m::quick
          - galactica-125m::full
          - galactica-1.3b::quick
          - galactica-1.3b::full
permissions:
  contents: read
env:
  TESTS: ${{ inputs.tests || 'smollm2-135m::full' }}
  HF_TOKEN: ${{ secrets.HF_TOKEN }}
jobs:
  # Galactica's own weights have never been run, so they are first held against transformers.
  exactness:
    if: startsWith(inputs.tests, 'galactica')
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.100.1 --profile minimal && rustup default 1.100.1
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install --requirement scripts/requirements.txt && pip install --no-deps galai==1.1.6
      - run: python scripts/check_exactness.py "${TESTS%%::*}" --prompts 40

  tests:
    needs: exactness
    if: ${{ !cancelled() && needs.exactness.result != 'failure' }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        part: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.100.1 --profile minimal && rustup default 1.100.1
      - uses: taiki-e/install-action@v2
        with:
          tool: cargo-nextest
      - uses: actions/cache@v5
        with:
          path: ~/.cache/huggingface/hub
          key: weights-${{ env.TESTS }}-${{ hashFiles('cases/models/**') }}
      - run: bash .github/partition.sh "$TESTS" "not test(::analysis::)" "${{ matrix.part }}/4"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: results-${{ matrix.part }}
          path: |
            target/nextest/ci/junit.xml
            snapshots/**/*.snap.new
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: completions-${{ matrix.part }}
          path: ~/.cache/molrecall
          include-hidden-files: true

  # Analyses read many tests, so they run last, on the completions of all parts.
  analyses:
    needs: tests
    if: ${{ !cancelled() && needs.tests.result != 'skipped' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.100.1 --profile minimal && rustup default 1.100.1
      - uses: taiki-e/install-action@v2
        with:
          tool: cargo-nextest
      - uses: actions/download-artifact@v7
        with:
          pattern: completions-*
          merge-multiple: true
          path: ~/.cache/molrecall
      - run: bash .github/partition.sh "$TESTS" "test(::analysis::)" 1/1
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: results-analyses
          path: |
            target/nextest/ci/junit.xml
            snapshots/**/*.snap.new
