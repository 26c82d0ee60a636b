name: molrecall
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: OWNER/molrecall/.github/actions/review@main
        # An endpoint needs the variable that its `key_env` names:
        # env:
        #   MY_KEY: ${{ secrets.MY_KEY }}
