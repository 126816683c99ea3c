# One job for each provider, each with a phrase of its own. Keep the one that you use.
name: hubhand

on:
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]

permissions: {}

jobs:
  openai:
    if: github.event.sender.type != 'Bot' && contains(github.event.comment.body, '@openai-agent')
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
          trigger_phrase: "@openai-agent"
          model: openai:gpt-5
          reasoning_effort: medium
          provider_api_key: ${{ secrets.OPENAI_API_KEY }}
          # Takes over in an outage. A second provider needs its own variable.
          fallback_model: claude-sonnet-5
          max_runtime_minutes: 45
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

  azure:
    if: github.event.sender.type != 'Bot' && contains(github.event.comment.body, '@azure-agent')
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
          trigger_phrase: "@azure-agent"
          model: azure:gpt-5
          provider_api_key: ${{ secrets.AZURE_OPENAI_API_KEY }}
          max_runtime_minutes: 45
        env:
          AZURE_OPENAI_ENDPOINT: ${{ vars.AZURE_OPENAI_ENDPOINT }}

  gemini:
    if: github.event.sender.type != 'Bot' && contains(github.event.comment.body, '@gemini-agent')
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
          trigger_phrase: "@gemini-agent"
          model: google:gemini-2.5-pro
          provider_api_key: ${{ secrets.GOOGLE_API_KEY }}
          max_runtime_minutes: 45

  openrouter:
    if: github.event.sender.type != 'Bot' && contains(github.event.comment.body, '@openrouter-agent')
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
          trigger_phrase: "@openrouter-agent"
          model: openrouter:openai/gpt-5
          provider_api_key: ${{ secrets.OPENROUTER_API_KEY }}
          max_runtime_minutes: 45

  compatible:
    if: github.event.sender.type != 'Bot' && contains(github.event.comment.body, '@compatible-agent')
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
          trigger_phrase: "@compatible-agent"
          model: openai-compatible:qwen3-coder
          base_url: ${{ vars.MODEL_URL }}
          provider_api_key: ${{ secrets.MODEL_API_KEY }}
          # Dollars for a million input and output tokens. Without a price, max_cost_usd cannot hold.
          model_price: 0.4,1.6
          max_runtime_minutes: 45

  bedrock:
    if: github.event.sender.type != 'Bot' && contains(github.event.comment.body, '@bedrock-agent')
    concurrency:
      group: hubhand-${{ github.event.issue.number || github.event.pull_request.number || github.run_id }}
      queue: max
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      issues: write
      pull-requests: write
      id-token: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: aws-actions/configure-aws-credentials@61815dcd50bd041e203e49132bacad1fd04d2708 # v5.1.1
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: us-east-1
      - uses: OWNER/hubhand@COMMIT
        with:
          trigger_phrase: "@bedrock-agent"
          model: bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0
          max_runtime_minutes: 45

  vertex:
    if: github.event.sender.type != 'Bot' && contains(github.event.comment.body, '@vertex-agent')
    concurrency:
      group: hubhand-${{ github.event.issue.number || github.event.pull_request.number || github.run_id }}
      queue: max
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      issues: write
      pull-requests: write
      id-token: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: google-github-actions/auth@7c6bc770dae815cd3e89ee6cdf493a5fab2cc093 # v3.0.0
        with:
          project_id: ${{ vars.GOOGLE_CLOUD_PROJECT }}
          workload_identity_provider: ${{ vars.GOOGLE_IDENTITY_PROVIDER }}
      - uses: OWNER/hubhand@COMMIT
        with:
          trigger_phrase: "@vertex-agent"
          model: vertexai:gemini-2.5-pro
          max_runtime_minutes: 45
