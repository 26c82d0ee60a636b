#!/usr/bin/env bash
# Runs the tests, and compares their results with the snapshots at $BASE.
set -euo pipefail

review="$RUNNER_TEMP/molrecall-review.md"
read -ra arguments <<< "${ARGUMENTS:-}"
tests=0
diff=0

INSTA_UPDATE=new molrecall run ${arguments[@]+"${arguments[@]}"} || tests=$?

case $tests in
  0) : ;;
  1) echo "**A test failed:** a threshold does not hold, or a snapshot is not accepted. The job's log says which." ;;
  *) echo "**An error stopped some tests,** so their committed snapshots stand in below. The job's log has it." ;;
esac > "$review"
# This judges what the model gave, whether or not its snapshots were accepted.
molrecall diff "$BASE" >> "$review" || diff=$?
if [ "$diff" -gt 1 ]; then echo "**No comparison could be made.** The job's log says why." >> "$review"; fi
cat "$review" >> "$GITHUB_STEP_SUMMARY"
exit $((tests > diff ? tests : diff))
