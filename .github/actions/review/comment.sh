#!/usr/bin/env bash
# Posts the review on the pull request, or updates the comment that an earlier run posted.
set -euo pipefail

export MARKER="<!-- molrecall review: $GITHUB_JOB -->"
body="$RUNNER_TEMP/molrecall-comment.md"
{ echo "$MARKER"; echo; cat "$RUNNER_TEMP/molrecall-review.md"; } > "$body"

comments="repos/$GITHUB_REPOSITORY/issues/$PULL_REQUEST/comments"
earlier=$(gh api --paginate "$comments" --jq '.[] | select(.user.type == "Bot" and (.body | startswith(env.MARKER))) | .id')
if [ -n "$earlier" ]; then
  gh api --silent --method PATCH "repos/$GITHUB_REPOSITORY/issues/comments/${earlier%%$'\n'*}" --field "body=@$body"
else
  gh api --silent --method POST "$comments" --field "body=@$body"
fi
