#!/usr/bin/env bash
# Puts molrecall in $RUNNER_TEMP/molrecall/bin: from a release under $RELEASES if one fits, or else from source.
set -euo pipefail
cd "$(dirname "$0")/../../.."
root="$RUNNER_TEMP/molrecall"
archive="$RUNNER_TEMP/molrecall.tar.gz"
version=$(sed -n 's/^version = "\(.*\)".*/\1/p' Cargo.toml)

fetch() {
  curl --fail --silent --location --max-time 300 --retry 3 "$RELEASES/v$version/molrecall-$RUNNER_OS-$RUNNER_ARCH.$1"
}

# Between releases, a branch has the last release's version and newer code, so the source is compared too.
if [ "$(fetch source)" = "$(bash .github/source_digest.sh)" ] &&
  fetch tar.gz > "$archive" &&
  [ "$(fetch sha256)" = "$(openssl dgst -sha256 -r < "$archive" | cut -d ' ' -f 1)" ]; then
  mkdir -p "$root/bin"
  (cd "$root/bin" && tar -xzf -) < "$archive"
  echo "Using the released molrecall $version."
else
  echo "No release of this source could be fetched for $RUNNER_OS-$RUNNER_ARCH, so it is being built."
  rustup toolchain install 1.100.1 --profile minimal --no-self-update
  cargo +1.100.1 install --locked --path . --root "$root"
fi
