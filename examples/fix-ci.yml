# Answers mentions, and mends red CI on the agent's own pull requests by itself. Use it in place of agent.yml.
name: hubhand

# The trigger is safe here: only the default branch is checked out, and hubhand refuses a run that a fork or an
# outsider started before it fetches any of its code.
on: # zizmor: ignore[dangerous-triggers]
  issue_comment:
    types: [created]
  workflow_run:
    # The `name:` of each workflow to watch.
    workflows: [CI]
    types: [completed]

permissions: {}

jobs:
  agent:
    if: >-
      github.event.sender.type != 'Bot' && contains(github.event.comment.body, '@agent') ||
      github.event.workflow_run.conclusion == 'failure' &&
      github.event.workflow_run.head_repository.full_name == github.repository &&
      startsWith(github.event.workflow_run.head_branch, 'hubhand/')
    concurrency:
      group: hubhand-${{ github.event.issue.number || github.event.workflow_run.pull_requests[0].number || github.run_id }}
      queue: max
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      issues: write
      pull-requests: write
      actions: read
      checks: read
      statuses: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/hubhand@COMMIT
        with:
          provider_api_key: ${{ secrets.PROVIDER_API_KEY }}
          # A personal token that may push. Without it, CI on the agent's commits waits for a person.
          ci_trigger_token: ${{ secrets.CI_TRIGGER_TOKEN }}
          max_ci_fix_attempts: 2
          max_runtime_minutes: 45
