#!/usr/bin/env bash
# Prints a digest of the source that the program is built from, whatever its line endings.
set -euo pipefail
cd "$(dirname "$0")/.."
find Cargo.toml Cargo.lock build.rs src -type f | LC_ALL=C sort | xargs cat | tr -d '\r' | git hash-object --stdin
