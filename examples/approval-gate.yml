# Nothing reaches a branch that people work on until one of them says so.
# On an issue the change is a draft pull request. On a person's pull request it waits on a side branch for `@agent apply`.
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
    permissions:
      contents: write
      issues: write
      pull-requests: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: agent
        uses: OWNER/hubhand@COMMIT
        with:
          provider_api_key: ${{ secrets.PROVIDER_API_KEY }}
          require_push_approval: true
          allowed_permissions: maintain
          # A fork's code runs only after one of those people has added this label to its latest commit.
          fork_allow_label: safe to run
          protected_paths: |
            CODEOWNERS
            /deploy/
          max_cost_usd: 3
          max_thread_cost_usd: 15
          max_runtime_minutes: 45
      - name: Point to what awaits approval
        if: steps.agent.outputs.pr_url != ''
        env:
          URL: ${{ steps.agent.outputs.pr_url }}
        run: echo "::notice title=Awaiting approval::$URL"
