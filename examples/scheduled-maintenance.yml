# Runs a fixed prompt every Monday. A change becomes a draft pull request, and no change leaves nothing behind.
# GitHub runs a schedule as whoever last changed its cron line, and that person needs write access.
name: Weekly maintenance

on:
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:

permissions: {}

jobs:
  agent:
    concurrency:
      group: hubhand-weekly-maintenance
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
          prompt: |
            Update the dependencies that have a newer compatible release, and run the tests.
            Leave out any update that breaks them, and say which. If a pull request for this is open, change nothing.
          max_cost_usd: 3
          max_runtime_minutes: 45
