# Runs this commit's Action on this repository, from the Actions tab. It needs the secret PROVIDER_API_KEY.
name: Demo

on:
  workflow_dispatch:
    inputs:
      prompt:
        description: What the agent should do
        default: Find one sentence under docs/ that the code contradicts, and correct it.
        required: true
      model:
        description: The model
        default: claude-sonnet-5
        required: true

permissions: {}

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  agent:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # The Action takes a hubhand of its own version from PATH, rather than the last release.
      - name: Build this commit
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          cargo install --locked --path crates/hubhand
      - uses: ./
        with:
          prompt: ${{ inputs.prompt }}
          model: ${{ inputs.model }}
          provider_api_key: ${{ secrets.PROVIDER_API_KEY }}
          network: rust
          max_cost_usd: 2
          max_runtime_minutes: 20
