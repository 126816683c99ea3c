# The place to start. Mention @agent on an issue or a pull request, or run it from the Actions tab.
# Add the secret PROVIDER_API_KEY, and let Actions create pull requests under Settings > Actions > General.
name: hubhand

on:
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
  pull_request_review:
    types: [submitted]
  issues:
    types: [opened]
  pull_request:
    types: [opened]
  workflow_dispatch:
    inputs:
      prompt:
        description: What the agent should do
        required: true

permissions: {}

jobs:
  agent:
    # Anything else starts no runner. hubhand itself checks who is asking.
    if: >-
      github.event_name == 'workflow_dispatch' || github.event.sender.type != 'Bot' && (
        contains(github.event.comment.body, '@agent') ||
        contains(github.event.review.body, '@agent') ||
        github.event.action == 'opened' && (
          contains(github.event.issue.title, '@agent') || contains(github.event.issue.body, '@agent') ||
          contains(github.event.pull_request.title, '@agent') || contains(github.event.pull_request.body, '@agent')
        )
      )
    # Requests on one thread wait their turn. The group is on the job, so other comments take no place in it.
    # Remove `queue` if your server rejects it: a run then also answers the mentions that were dropped.
    concurrency:
      group: hubhand-${{ github.event.issue.number || github.event.pull_request.number || github.run_id }}
      queue: max
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      issues: write
      pull-requests: write
      # These three let the agent read why CI failed.
      actions: read
      checks: read
      statuses: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/hubhand@COMMIT
        with:
          model: claude-sonnet-5
          provider_api_key: ${{ secrets.PROVIDER_API_KEY }}
          prompt: ${{ inputs.prompt }}
          # Below timeout-minutes, so that unfinished work still lands as a draft.
          max_runtime_minutes: 45
