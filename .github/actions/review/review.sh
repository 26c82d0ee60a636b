#!/usr/bin/env bash
# Runs the tests, and compares their results with the snapshots at $BASE.
set -euo pipefail

review="$RUNNER_TEMP/molrecall-review.md"
read -ra arguments <<< "${ARGUMENTS:-}"
tests=0
diff=0

# The log holds a model's text, which must not be taken for workflow commands.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
echo "::stop-commands::$resume"
INSTA_UPDATE=new molrecall run ${arguments[@]+"${arguments[@]}"} || tests=$?
echo "::$resume::"

# The review is of what the model gave, whether or not its snapshots were accepted.
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT
mkdir "$results/results"
if [ -d snapshots ]; then cp -R snapshots/. "$results/results"; fi
find "$results" -name '*.snap.new' -exec sh -c 'mv "$1" "${1%.new}"' _ {} \;

case $tests in
  0) : ;;
  1) echo "**A test failed:** a threshold does not hold, or a snapshot is not accepted. The job's log says which." ;;
  *) echo "**An error stopped some tests,** so their committed snapshots stand in below. The job's log has it." ;;
esac > "$review"
molrecall diff "$BASE" "$results/results" >> "$review" || diff=$?
if [ "$diff" -gt 1 ]; then echo "**No comparison could be made.** The job's log says why." >> "$review"; fi
cat "$review" >> "$GITHUB_STEP_SUMMARY"
exit $((tests > diff ? tests : diff))
