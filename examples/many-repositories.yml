# Makes one change in many repositories, each in a job of its own that ends in a draft pull request.
# Install a GitHub App on all of them, with write access to contents, issues and pull requests.
# Whoever starts this needs write access to each repository too. The limits hold for each job.
name: Change many repositories

on:
  workflow_dispatch:
    inputs:
      prompt:
        description: What to do in each repository
        required: true

permissions: {}

jobs:
  agent:
    strategy:
      fail-fast: false
      # GitHub and the model's provider both limit the rate of requests.
      max-parallel: 4
      matrix:
        repository: [acme/widgets, acme/gadgets]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ matrix.repository }}
          # Reading is enough, and public repositories need no such secret.
          token: ${{ secrets.CHECKOUT_TOKEN || github.token }}
          persist-credentials: false
      - uses: OWNER/hubhand@COMMIT
        with:
          repository: ${{ matrix.repository }}
          prompt: ${{ inputs.prompt }}
          provider_api_key: ${{ secrets.PROVIDER_API_KEY }}
          app_id: ${{ vars.APP_ID }}
          app_private_key: ${{ secrets.APP_PRIVATE_KEY }}
          max_cost_usd: 2
          max_runtime_minutes: 45
