name: Review
on:
  pull_request:
    paths: [cases/**, snapshots/**]
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: review-${{ github.ref }}
  cancel-in-progress: true
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: ./.github/actions/review
