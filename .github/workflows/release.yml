name: Release
on:
  push:
    tags: ["v*"]
  # Started by hand, it builds and checks everything, and releases nothing.
  workflow_dispatch:
permissions:
  contents: read
jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      # The bundled cases and snapshots must have the same bytes on every system.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: 1.100.1
          manylinux: "2_28"
          args: --release --locked --out wheels
      - name: Install the wheel, and hold it to the committed snapshots
        run: |
          python -m pip install --no-index wheels/*.whl
          molrecall init "$RUNNER_TEMP/project"
          cd "$RUNNER_TEMP/project"
          molrecall run --quiet
      - name: Check that the tag is the program's version
        if: github.ref_type == 'tag'
        run: test "$(molrecall --version)" = "molrecall ${GITHUB_REF_NAME#v}"
      - name: Pack the wheel's program as an archive too
        run: |
          python -m zipfile --extract wheels/*.whl unpacked
          chmod +x unpacked/*.data/scripts/*
          bash .github/archive.sh unpacked/*.data/scripts/molrecall* "$RUNNER_OS-$RUNNER_ARCH" dist
          cp wheels/*.whl dist
      - uses: actions/upload-artifact@v6
        with:
          name: dist-${{ matrix.runner }}
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes "CHANGELOG.md lists the changes."
