# Reviews each pull request from this repository's own branches, and after that only what each push adds.
# Add the secret PROVIDER_API_KEY. For forks, see review-outsiders.yml.
name: hubhand review

on:
  pull_request:
    types: [opened, reopened, ready_for_review, synchronize]

permissions: {}

jobs:
  review:
    # A fork's run gets no secrets, and a bot needs `allowed_bots`.
    if: >-
      !github.event.pull_request.draft && github.event.sender.type != 'Bot' &&
      github.event.pull_request.head.repo.full_name == github.repository
    # A review in progress is paid for, so it finishes. Of the pushes that wait, the last covers them all.
    concurrency:
      group: hubhand-review-${{ github.event.pull_request.number }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      # GitHub asks for this to resolve a thread. With `read`, a fixed finding gets a reply instead.
      contents: write
      issues: read
      pull-requests: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/hubhand@COMMIT
        with:
          provider_api_key: ${{ secrets.PROVIDER_API_KEY }}
          # More words steer it, as in "review, with an eye on SQL and migrations".
          prompt: review
          max_cost_usd: 3
          max_runtime_minutes: 20
