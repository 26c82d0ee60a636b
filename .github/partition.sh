#!/usr/bin/env bash
# Runs one part of a large suite, with JUnit output: partition.sh MODEL::SUITE FILTERSET PART/PARTS
set -euo pipefail
cargo nextest run --locked --profile ci --test benchmark --run-ignored all --filterset "$2" --partition "count:$3" "$1::"
