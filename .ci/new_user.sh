#!/usr/bin/env bash
# Adopts the committed molrecall in each of the three documented ways, away from this checkout.
set -euo pipefail
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The dev profile, this target folder and this lock file let the dependencies' build be reused.
export CARGO_TARGET_DIR="$checkout/target"

cargo package --quiet --locked --no-verify --allow-dirty
tar -xzf target/package/molrecall-*.crate -C "$scratch"
cd "$scratch"
cargo install --quiet --locked --debug --root from-git --git "file://$checkout" molrecall
cargo install --quiet --locked --debug --root from-package --path molrecall-*
for root in from-git from-package; do
  "$root/bin/molrecall" init "$root/project"
  (cd "$root/project" && ../bin/molrecall run --quiet && ../bin/molrecall report)
done

cargo new --quiet --lib --vcs none rust-project
cd rust-project
cargo add --quiet --dev molrecall --git "file://$checkout"
../from-git/bin/molrecall init
mkdir tests
echo 'molrecall::main!();' > tests/benchmark.rs
printf '\n[[test]]\nname = "benchmark"\nharness = false\n\n' >> Cargo.toml
sed -n '/^\[profile/,/^$/p' "$checkout/Cargo.toml" >> Cargo.toml
cp "$checkout/Cargo.lock" .
cargo test --quiet --test benchmark | tee log
grep -Eq 'ok\. [1-9][0-9]* passed' log
