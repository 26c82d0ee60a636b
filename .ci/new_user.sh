#!/usr/bin/env bash
# Adopts the committed molrecall in each documented way, away from this checkout.
set -euo pipefail
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The dev profile and this target folder let the dependencies' build be reused.
export CARGO_TARGET_DIR="$checkout/target"

maturin build --quiet --locked --profile dev --out "$scratch/wheels"
rm -f target/package/molrecall-*.crate
cargo package --quiet --locked --no-verify --allow-dirty
tar -xzf target/package/molrecall-*.crate -C "$scratch"
cd "$scratch"
cargo install --quiet --locked --debug --root from-git --git "file://$checkout" molrecall
cargo install --quiet --locked --debug --root from-package --path molrecall-*
for root in from-git from-package; do
  "$root/bin/molrecall" init "$root/project"
  (cd "$root/project" && ../bin/molrecall run --quiet && ../bin/molrecall report)
done

# A chemist's machine: Python, and no Rust on the path.
python3 -m venv from-wheel
from-wheel/bin/pip install --quiet --no-index wheels/molrecall-*.whl
(export PATH="$PWD/from-wheel/bin" && molrecall init from-wheel/project && cd from-wheel/project && molrecall run --quiet)

# Without the engine, snapshots can be read, and a local model says what it lacks.
cargo install --quiet --locked --debug --no-default-features --root no-engine --path molrecall-*
(
  cd from-package/project
  ../../no-engine/bin/molrecall diff snapshots > /dev/null
  if ../../no-engine/bin/molrecall run --quiet > log; then echo "a local model ran without the engine"; exit 1; fi
  grep -q 'built without its .local. feature' log
)

# This project gets a lock file of its own, with the newest versions that our manifest allows.
cargo new --quiet --lib --vcs none rust-project
cd rust-project
cargo add --quiet --dev molrecall --git "file://$checkout"
../from-git/bin/molrecall init 2> steps
mkdir tests
echo 'molrecall::main!();' > tests/benchmark.rs
{
  sed -n '/^\[\[test/,/^$/p' steps
  sed -n '/^\[profile/,$p' "$checkout/Cargo.toml"
  echo 'molrecall.opt-level = 3'
} >> Cargo.toml
cargo test --quiet --test benchmark | tee log
grep -Eq 'ok\. [1-9][0-9]* passed' log
