name: Nightly

on:
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  # A hosted model does the demo's task, and a read goes to live GitHub. Without the secret PROVIDER_API_KEY it is skipped.
  live:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      HAS_KEY: ${{ secrets.PROVIDER_API_KEY != '' }}
    steps:
      - if: env.HAS_KEY != 'true'
        run: echo "::notice::Skipped, since the secret PROVIDER_API_KEY is not set."
      - if: env.HAS_KEY == 'true'
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - if: env.HAS_KEY == 'true'
        name: Build
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          cargo build --locked --package hubhand --package hubhand-testkit
      - if: env.HAS_KEY == 'true'
        name: Fix the demo's failing test with a hosted model
        shell: bash
        run: |
          cargo demo --model "$MODEL" | tee "$RUNNER_TEMP/demo.log"
          grep --quiet "Draft pull request" "$RUNNER_TEMP/demo.log"
        env:
          MODEL: ${{ vars.NIGHTLY_MODEL || 'claude-sonnet-5' }}
          PROVIDER_API_KEY: ${{ secrets.PROVIDER_API_KEY }}
      - if: env.HAS_KEY == 'true'
        name: Read from live GitHub
        run: target/debug/hubhand call getRepository '{}'
        env:
          GITHUB_TOKEN: ${{ github.token }}

  advisories:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          cargo install --locked cargo-deny@0.19.0
          cargo deny check advisories
