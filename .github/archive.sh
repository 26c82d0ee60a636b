#!/usr/bin/env bash
# Packs a built program for a release: archive.sh PROGRAM PLATFORM FOLDER
# PLATFORM is GitHub's name for a runner's system and architecture, as in Linux-X64.
set -euo pipefail
program=$1
name="molrecall-$2"
folder=$3

contents=$(mktemp -d)
trap 'rm -rf "$contents"' EXIT
cp "$program" LICENSE "$contents"
# The program holds the open data, so its terms go along.
cp cases/data/open/README.md "$contents/DATA.md"
cp cases/data/open/LICENSE-*.txt "$contents"

mkdir -p "$folder"
(cd "$contents" && tar -czf - -- *) > "$folder/$name.tar.gz"
bash .github/source_digest.sh > "$folder/$name.source"
openssl dgst -sha256 -r < "$folder/$name.tar.gz" | cut -d ' ' -f 1 > "$folder/$name.sha256"
