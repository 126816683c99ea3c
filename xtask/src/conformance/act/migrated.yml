# What a user of Deep Agent Action has after changing the one `uses:` line. The last step is ours, to see the outputs.
name: Agent
on:
  issues:
    types: [opened, assigned]
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
  workflow_dispatch:
    inputs:
      prompt:
        description: What to do
        required: true
permissions:
  contents: write
  issues: write
  pull-requests: write
concurrency:
  group: deep-agent-${{ github.event.issue.number || github.event.pull_request.number || github.run_id }}
  cancel-in-progress: false
jobs:
  agent:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: OWNER/hubhand@COMMIT
        id: agent
        with:
          model: claude-sonnet-5
          prompt: ${{ github.event.inputs.prompt }}
        env:
          PROVIDER_API_KEY: ${{ secrets.PROVIDER_API_KEY }}
      - if: always()
        env:
          OUTPUTS: ${{ toJSON(steps.agent.outputs) }}
        run: |
          mkdir "$STORED_ARTIFACTS/seen"
          echo "$OUTPUTS" >"$STORED_ARTIFACTS/seen/outputs.json"
          git ls-remote origin >"$STORED_ARTIFACTS/seen/refs"
