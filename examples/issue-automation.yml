# Turns issues into pull requests: by a mention, by the label `agent`, or through triage of each new issue.
# An outsider's issue is only labelled and answered, until a maintainer adds `triage: run`.
name: hubhand

on:
  issues:
    types: [opened, reopened, labeled]
  issue_comment:
    types: [created]

permissions: {}

jobs:
  agent:
    # A comment with no mention matters only on an issue whose triage waits for news.
    if: >-
      github.event.sender.type != 'Bot' && !github.event.issue.pull_request && (
        github.event.action == 'opened' || github.event.action == 'reopened' ||
        github.event.label.name == 'agent' || github.event.label.name == 'triage: run' ||
        github.event.action == 'created' && (
          contains(github.event.comment.body, '@agent') ||
          contains(join(github.event.issue.labels.*.name), 'triage: needs') ||
          contains(join(github.event.issue.labels.*.name), 'triage: unable') ||
          contains(github.event.issue.labels.*.name, 'triage: failed')
        )
      )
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
      - uses: OWNER/hubhand@COMMIT
        with:
          provider_api_key: ${{ secrets.PROVIDER_API_KEY }}
          auto_run_label: agent
          enable_triage: true
          triage_model: claude-haiku-4-5
          triage_allowed_labels: bug, documentation, enhancement, question
          max_thread_cost_usd: 20
          max_runtime_minutes: 45
