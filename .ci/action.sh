#!/usr/bin/env bash
# Runs the review action's shell steps on a throwaway repository, with a stand-in for gh.
set -euo pipefail
checkout=$PWD
action="$PWD/.github/actions/review"
RUNNER_TEMP=$(mktemp -d)
trap 'rm -rf "$RUNNER_TEMP"' EXIT
export RUNNER_TEMP PATH="$RUNNER_TEMP/bin:$PWD/target/debug:$PATH" GITHUB_STEP_SUMMARY="$RUNNER_TEMP/summary"
export GITHUB_JOB=review GITHUB_REPOSITORY=team/model PULL_REQUEST=7 BASE=HEAD ARGUMENTS="boiling_point::few_shot --skip range"

molrecall init "$RUNNER_TEMP/project"
cd "$RUNNER_TEMP/project"
git init --quiet
git add .
git -c user.name=check -c user.email=check@example.org -c commit.gpgsign=false commit --quiet --message "Add molrecall"
bash "$action/review.sh" > /dev/null
grep -q 'No significant regression' "$GITHUB_STEP_SUMMARY"

# One token is too few to finish a number, so every query goes unanswered.
sed -i 's/max_new_tokens: .*/max_new_tokens: 1/' cases/prompts/few_shot.yaml
if bash "$action/review.sh" > /dev/null; then echo "a regression passed"; exit 1; fi
grep -q 'A test failed' "$GITHUB_STEP_SUMMARY"
grep -q 'fewer answers' "$GITHUB_STEP_SUMMARY"
grep -q 'not yet accepted' "$GITHUB_STEP_SUMMARY"

mkdir ../bin
cat > ../bin/gh <<'GH'
#!/usr/bin/env bash
if [ "$2" = --paginate ]; then jq "$5" <<< "$COMMENTS"; else echo "$4 $5"; fi
GH
chmod +x ../bin/gh
quoted='{"id": 1, "user": {"type": "User"}, "body": "<!-- molrecall review: review -->"}'
own='{"id": 2, "user": {"type": "Bot"}, "body": "<!-- molrecall review: review -->\n\nEarlier"}'
[ "$(COMMENTS="[$quoted]" bash "$action/comment.sh")" = "POST repos/team/model/issues/7/comments" ]
[ "$(COMMENTS="[$quoted, $own]" bash "$action/comment.sh")" = "PATCH repos/team/model/issues/comments/2" ]

# A release is used only if it is whole, and was built from the action's own source.
cd "$checkout"
export RUNNER_OS=Linux RUNNER_ARCH=X64 RELEASES="file://$RUNNER_TEMP/releases"
release="$RUNNER_TEMP/releases/v$(molrecall --version | cut -d ' ' -f 2)"
printf '#!/bin/sh\necho "built from source"\n' | tee "$RUNNER_TEMP/bin/cargo" > "$RUNNER_TEMP/bin/rustup"
chmod +x "$RUNNER_TEMP/bin/cargo" "$RUNNER_TEMP/bin/rustup"
builds_from_source() { [[ "$(bash "$action/install.sh" 2>&1)" == *"built from source"* ]]; }

builds_from_source
bash .github/archive.sh target/debug/molrecall Linux-X64 "$release"
if builds_from_source; then echo "the release was not used"; exit 1; fi
"$RUNNER_TEMP/molrecall/bin/molrecall" --version > /dev/null
echo "another source" > "$release/molrecall-Linux-X64.source"
builds_from_source
bash .github/source_digest.sh > "$release/molrecall-Linux-X64.source"
echo "damaged" >> "$release/molrecall-Linux-X64.tar.gz"
builds_from_source
echo "the action's steps work"
