name: molrecall review
description: Runs molrecall, and posts what changed as the job summary and as one pull request comment.
inputs:
  arguments:
    description: Arguments of `molrecall run`, separated by spaces.
    default: ""
  directory:
    description: The folder that holds cases/ and snapshots/.
    default: .
  base:
    description: The git revision to compare with. The default needs a checkout with fetch-depth 2.
    default: HEAD^1
  token:
    description: A token that may write pull request comments. If empty, there is only the summary.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - id: version
      shell: bash
      run: echo "digest=$(bash "$GITHUB_ACTION_PATH/../../source_digest.sh")" >> "$GITHUB_OUTPUT"
    - id: program
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/molrecall
        key: molrecall-program-${{ runner.os }}-${{ runner.arch }}-${{ steps.version.outputs.digest }}
    - if: steps.program.outputs.cache-hit != 'true'
      shell: bash
      env:
        RELEASES: ${{ github.server_url }}/${{ github.action_repository || github.repository }}/releases/download
      run: bash "$GITHUB_ACTION_PATH/install.sh"
    - if: steps.program.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/molrecall
        key: ${{ steps.program.outputs.cache-primary-key }}
    - id: answers
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/molrecall-cache
        key: molrecall-answers-${{ steps.version.outputs.digest }}-${{ hashFiles('**/cases/**', '**/snapshots/**') }}-${{ inputs.arguments }}
        restore-keys: molrecall-answers-
    - id: review
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        BASE: ${{ inputs.base }}
        MOLRECALL_CACHE: ${{ runner.temp }}/molrecall-cache/completions
        HF_HUB_CACHE: ${{ runner.temp }}/molrecall-cache/weights
      run: PATH="$RUNNER_TEMP/molrecall/bin:$PATH" bash "$GITHUB_ACTION_PATH/review.sh"
    # Saved even when the tests fail, since the next push will need the same answers.
    - if: ${{ !cancelled() && steps.answers.outcome == 'success' && steps.answers.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/molrecall-cache
        key: ${{ steps.answers.outputs.cache-primary-key }}
    # A fork's token is read-only, so its review stays in the job summary.
    - if: >-
        ${{ !cancelled() && steps.review.outcome != 'skipped' && inputs.token != ''
        && github.event.pull_request.head.repo.full_name == github.repository }}
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
      run: bash "$GITHUB_ACTION_PATH/comment.sh"
