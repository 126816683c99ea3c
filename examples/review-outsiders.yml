# Reviews pull requests from forks, whoever opens them. Add the secret PROVIDER_API_KEY.
# Anyone can start it, and the caps below hold for each pull request. Set a spending limit at your provider too.
name: hubhand review of forks

# This event has secrets. That is safe here because nothing of the fork is checked out or run:
# hubhand fetches its commits and only reads them. Add no step that changes that.
on: # zizmor: ignore[dangerous-triggers]
  pull_request_target:
    types: [opened, reopened, ready_for_review, synchronize]

permissions: {}

jobs:
  review:
    if: >-
      !github.event.pull_request.draft && github.event.sender.type != 'Bot' &&
      github.event.pull_request.head.repo.full_name != github.repository
    # One run at a time, so that each knows what the last one spent.
    concurrency:
      group: hubhand-review-${{ github.event.pull_request.number }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      issues: read
      pull-requests: write
    steps:
      # This is the default branch.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/hubhand@COMMIT
        with:
          provider_api_key: ${{ secrets.PROVIDER_API_KEY }}
          prompt: review
          review_outsiders: true
          max_cost_usd: 1
          max_thread_cost_usd: 3
          max_runtime_minutes: 10
