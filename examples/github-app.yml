# Acts as your own GitHub App, so that its pull requests start CI without waiting and its commits are signed.
# Give the App write access to contents, issues and pull requests. hubhand mints a token for this repository alone,
# renews it in a long run and revokes it at the end.
name: hubhand

on:
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]

permissions: {}

jobs:
  agent:
    if: github.event.sender.type != 'Bot' && contains(github.event.comment.body, '@agent')
    concurrency:
      group: hubhand-${{ github.event.issue.number || github.event.pull_request.number || github.run_id }}
      queue: max
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # Only the checkout uses the job's own token.
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/hubhand@COMMIT
        with:
          provider_api_key: ${{ secrets.PROVIDER_API_KEY }}
          app_id: ${{ vars.APP_ID }}
          app_private_key: ${{ secrets.APP_PRIVATE_KEY }}
          verified_commits: true
          max_runtime_minutes: 45
