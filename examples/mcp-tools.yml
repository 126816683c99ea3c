# Gives the agent tools from MCP servers, and a specialist that uses one of them.
# Servers run outside the sandbox and their calls need no approval, so pin each one and list the tools that you want.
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
      - uses: OWNER/hubhand@COMMIT
        with:
          provider_api_key: ${{ secrets.PROVIDER_API_KEY }}
          max_runtime_minutes: 45
          mcp_config: |
            {
              "mcpServers": {
                "demo": {
                  "command": "npx",
                  "args": ["--yes", "@modelcontextprotocol/server-everything@2026.8.31", "stdio"],
                  "allowed": ["get-sum"]
                },
                "handbook": {
                  "url": "https://handbook.example.com/mcp",
                  "headers": { "Authorization": "Bearer ${{ secrets.HANDBOOK_TOKEN }}" },
                  "allowed": ["search_handbook"]
                }
              }
            }
          subagents: |
            [
              {
                "name": "standards",
                "description": "Checks a finished change against the engineering handbook",
                "systemPrompt": "Look up the rules that apply to the changed files, and report each breach.",
                "model": "claude-haiku-4-5",
                "mcpTools": ["search_handbook"],
                "responseMode": "findings"
              }
            ]
