name: hubhand
description: A GitHub agent that plans, edits, runs your toolchain in a sandbox and opens a pull request.
branding:
  icon: git-pull-request
  color: purple

inputs:
  # begin generated inputs
  model:
    description: "The model, as `name` or `provider:name`."
    default: "claude-sonnet-5"
  fallback_model:
    description: "The model that takes over when the first one's provider is down."
  provider_api_key:
    description: "The provider's API key. Without it, `PROVIDER_API_KEY` or the vendor's own variable is read."
  base_url:
    description: "The endpoint of an `openai-compatible` provider."
  reasoning_effort:
    description: "How hard a reasoning model thinks, such as `low`, `medium` or `high`."
  model_price:
    description: "US dollars per million tokens, as `input,output[,cache_read[,cache_write]]`, for a model that has no known price or another one."
  max_cost_usd:
    description: "Stop once the run has cost this many US dollars. `none` lifts the limit."
    default: "10"
  max_total_tokens:
    description: "Stop once input and output tokens add up to this many."
  max_runtime_minutes:
    description: "Stop once the agent has worked for this many minutes."
  recursion_limit:
    description: "Stop after this many model turns."
    default: "150"
  max_repeated_tool_calls:
    description: "Stop when one tool call is repeated this often with no progress in between."
    default: "8"
  max_thread_cost_usd:
    description: "The most US dollars that all runs on one issue or pull request may cost together."
  trigger_phrase:
    description: "The phrase that addresses the agent."
    default: "@agent"
  prompt:
    description: "An instruction to run on any event, with no mention needed."
  repository:
    description: "The repository to run `prompt` in, as `owner/name`, when it is not the workflow's own."
  auto_run_label:
    description: "A label that starts a run when it is put on an issue."
  auto_run_assignee:
    description: "A login that starts a run when an issue is assigned to it."
  auto_run_default_instruction:
    description: "The instruction for such a run when the issue has no text."
  allowed_permissions:
    description: "The repository roles that may start a run. Each includes the roles above it."
    default: "write,admin"
  allowed_bots:
    description: "Bots that may start a run, by login."
  fork_allow_label:
    description: "The label with which a permitted person lets the agent run a fork's code, as it is at that moment."
  github_token:
    description: "The token for GitHub's API and for git."
    default: "${{ github.token }}"
  app_id:
    description: "The id of a GitHub App to act as. Without it, `APP_ID` is read."
  app_private_key:
    description: "That App's private key. Without it, `APP_PRIVATE_KEY` is read."
  require_push_approval:
    description: "Land changes as a draft pull request or a proposed branch."
    default: "true"
  branch_prefix:
    description: "What the names of the agent's branches start with."
    default: "hubhand/"
  verified_commits:
    description: "Commit through GitHub's API, so that commits are signed and show as verified."
    default: "false"
  protected_paths:
    description: "Globs of paths that the agent may never change, beside its own guidance and `.github/workflows/`."
  allowed_link_hosts:
    description: "Hosts, beside GitHub's own, that links and images in the agent's comments may point to."
  ci_trigger_token:
    description: "A token that pushes an empty commit after each of the agent's, since CI waits for approval when the default token pushes."
  max_ci_fix_attempts:
    description: "How often a `workflow_run` trigger may try to mend CI on one of the agent's pull requests."
    default: "2"
  comment_debounce_ms:
    description: "The least time between two progress edits of the comment, in milliseconds."
    default: "8000"
  shell_sandbox:
    description: "`auto` takes the strongest sandbox there is. `isolated` and `confined` demand that level, and `none` runs commands unconfined."
    default: "auto"
  network:
    description: "What commands may reach: host names, `*.domain`, ecosystems such as `rust` or `node`, `localhost:PORT`, `all` or `none`. The default is the package registries that the machine's toolchains use."
  setup:
    description: "A command that runs before the model starts, confined but with network, on trusted code only."
  verify:
    description: "The project's check, such as `cargo test`. hubhand runs it on the final files and hands a failure back to the model."
  shell_env:
    description: "Names of variables to pass to commands."
  sandbox_paths:
    description: "More files and folders that commands may read and write. End one with `:ro` for reading only."
  allowed_commands:
    description: "The only programs that commands may start. The default is all but the denied ones."
  denied_commands:
    description: "Programs that commands may not start, beside the fixed list."
  shell_timeout_seconds:
    description: "The longest that one command may run, in seconds."
    default: "600"
  filesystem_permissions:
    description: "JSON rules that allow or deny reading and writing of paths."
  record_tool_output:
    description: "Keep what each tool answered in the run's record. Anyone can download a public repository's artifacts."
    default: "false"
  mcp_config:
    description: "MCP servers whose tools the agent gets, as JSON."
  harness_profile:
    description: "JSON that adds to the system prompt, and hides or redescribes tools."
  subagents:
    description: "Specialists that the agent can hand work to, as a JSON array."
  review_verify:
    description: "Have a second look, in a fresh context, try to refute each finding of a review before it is shown."
    default: "true"
  review_max_findings:
    description: "The most findings that one review shows in full. The rest are listed by title."
    default: "10"
  review_ignore:
    description: "Globs of files that reviews skip, beside lockfiles and generated, vendored and binary files."
  review_outsiders:
    description: "With `prompt: review`, review pull requests whoever opens them. It needs `max_thread_cost_usd`."
    default: "false"
  enable_triage:
    description: "Triage issues that do not mention the agent."
    default: "false"
  triage_model:
    description: "The model that classifies issues. The default is `model`."
  triage_allowed_labels:
    description: "Labels that triage may add to an issue, beside the state labels."
  triage_bot_logins:
    description: "Logins whose comments never cause another triage."
  triage_max_failed_attempts:
    description: "How often a failed triage is tried again."
    default: "3"
  triage_run_label:
    description: "The label with which a permitted person has an issue reproduced and fixed."
    default: "triage: run"
  triage_label_needs_triage:
    description: "The label of an issue that is being worked on."
    default: "triage: needs triage"
  triage_label_needs_reproduction:
    description: "The label of an issue that lacks the steps to reproduce it."
    default: "triage: needs reproduction"
  triage_label_unable_to_reproduce:
    description: "The label of an issue whose steps did not show the fault."
    default: "triage: unable to reproduce"
  triage_label_unable_to_fix:
    description: "The label of an issue that was reproduced but not fixed."
    default: "triage: unable to fix"
  triage_label_needs_maintainer:
    description: "The label of an outsider's issue that waits for the run label."
    default: "triage: needs maintainer"
  triage_label_fix_proposed:
    description: "The label of an issue that has a draft fix."
    default: "triage: fix proposed"
  triage_label_not_actionable:
    description: "The label of an issue that calls for no code change."
    default: "triage: not actionable"
  triage_label_skipped:
    description: "The label of an issue that triage left alone."
    default: "triage: skipped"
  triage_label_failed:
    description: "The label of an issue whose triage failed."
    default: "triage: failed"
  shell_sandbox_image:
    description: "From Deep Agent Action. It closes the network as a container would, but commands use the runner's toolchains."
  shell_sandbox_network:
    description: "From Deep Agent Action. `none` means `network: none`, and `bridge` means `network: all`."
  mcp_sandbox_network:
    description: "From Deep Agent Action. MCP servers have the network, as with `bridge`, so `none` refuses to start them."
  # end generated inputs

outputs:
  status:
    description: success, skipped, refused or failed. Only failed fails the step.
    value: ${{ steps.run.outputs.status }}
  pr_url:
    description: The pull request, or the compare link of a proposed branch.
    value: ${{ steps.run.outputs.pr_url }}
  branch:
    description: The branch that was pushed to.
    value: ${{ steps.run.outputs.branch }}
  budget_stopped:
    description: true when a cost or token limit ended the work early.
    value: ${{ steps.run.outputs.budget_stopped }}
  timed_out:
    description: true when max_runtime_minutes ended the work early.
    value: ${{ steps.run.outputs.timed_out }}
  stalled:
    description: true when the turn limit or a loop with no progress ended the work early.
    value: ${{ steps.run.outputs.stalled }}
  audit_artifact:
    description: The name of the uploaded artifact that holds the run's record.
    value: ${{ steps.run.outputs.audit_artifact }}
  result_json:
    description: The run's record, as one line of JSON.
    value: ${{ steps.run.outputs.result_json }}

runs:
  using: composite
  steps:
    - id: install
      name: Install hubhand
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/install.sh"

    # Cancelling a job signals only the step's own process, hence `exec`.
    - id: run
      name: Run hubhand
      shell: bash
      run: exec "$HUBHAND" action
      # A composite step gets no INPUT_* variables unless they are mapped.
      env:
        HUBHAND: ${{ steps.install.outputs.path }}
        HUBHAND_INPUTS: ${{ toJSON(inputs) }}
        HUBHAND_TOKEN_IS_THE_JOBS: ${{ inputs.github_token == github.token }}
        # begin generated variables
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_FALLBACK_MODEL: ${{ inputs.fallback_model }}
        INPUT_PROVIDER_API_KEY: ${{ inputs.provider_api_key }}
        INPUT_BASE_URL: ${{ inputs.base_url }}
        INPUT_REASONING_EFFORT: ${{ inputs.reasoning_effort }}
        INPUT_MODEL_PRICE: ${{ inputs.model_price }}
        INPUT_MAX_COST_USD: ${{ inputs.max_cost_usd }}
        INPUT_MAX_TOTAL_TOKENS: ${{ inputs.max_total_tokens }}
        INPUT_MAX_RUNTIME_MINUTES: ${{ inputs.max_runtime_minutes }}
        INPUT_RECURSION_LIMIT: ${{ inputs.recursion_limit }}
        INPUT_MAX_REPEATED_TOOL_CALLS: ${{ inputs.max_repeated_tool_calls }}
        INPUT_MAX_THREAD_COST_USD: ${{ inputs.max_thread_cost_usd }}
        INPUT_TRIGGER_PHRASE: ${{ inputs.trigger_phrase }}
        INPUT_PROMPT: ${{ inputs.prompt }}
        INPUT_REPOSITORY: ${{ inputs.repository }}
        INPUT_AUTO_RUN_LABEL: ${{ inputs.auto_run_label }}
        INPUT_AUTO_RUN_ASSIGNEE: ${{ inputs.auto_run_assignee }}
        INPUT_AUTO_RUN_DEFAULT_INSTRUCTION: ${{ inputs.auto_run_default_instruction }}
        INPUT_ALLOWED_PERMISSIONS: ${{ inputs.allowed_permissions }}
        INPUT_ALLOWED_BOTS: ${{ inputs.allowed_bots }}
        INPUT_FORK_ALLOW_LABEL: ${{ inputs.fork_allow_label }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github_token }}
        INPUT_APP_ID: ${{ inputs.app_id }}
        INPUT_APP_PRIVATE_KEY: ${{ inputs.app_private_key }}
        INPUT_REQUIRE_PUSH_APPROVAL: ${{ inputs.require_push_approval }}
        INPUT_BRANCH_PREFIX: ${{ inputs.branch_prefix }}
        INPUT_VERIFIED_COMMITS: ${{ inputs.verified_commits }}
        INPUT_PROTECTED_PATHS: ${{ inputs.protected_paths }}
        INPUT_ALLOWED_LINK_HOSTS: ${{ inputs.allowed_link_hosts }}
        INPUT_CI_TRIGGER_TOKEN: ${{ inputs.ci_trigger_token }}
        INPUT_MAX_CI_FIX_ATTEMPTS: ${{ inputs.max_ci_fix_attempts }}
        INPUT_COMMENT_DEBOUNCE_MS: ${{ inputs.comment_debounce_ms }}
        INPUT_SHELL_SANDBOX: ${{ inputs.shell_sandbox }}
        INPUT_NETWORK: ${{ inputs.network }}
        INPUT_SETUP: ${{ inputs.setup }}
        INPUT_VERIFY: ${{ inputs.verify }}
        INPUT_SHELL_ENV: ${{ inputs.shell_env }}
        INPUT_SANDBOX_PATHS: ${{ inputs.sandbox_paths }}
        INPUT_ALLOWED_COMMANDS: ${{ inputs.allowed_commands }}
        INPUT_DENIED_COMMANDS: ${{ inputs.denied_commands }}
        INPUT_SHELL_TIMEOUT_SECONDS: ${{ inputs.shell_timeout_seconds }}
        INPUT_FILESYSTEM_PERMISSIONS: ${{ inputs.filesystem_permissions }}
        INPUT_RECORD_TOOL_OUTPUT: ${{ inputs.record_tool_output }}
        INPUT_MCP_CONFIG: ${{ inputs.mcp_config }}
        INPUT_HARNESS_PROFILE: ${{ inputs.harness_profile }}
        INPUT_SUBAGENTS: ${{ inputs.subagents }}
        INPUT_REVIEW_VERIFY: ${{ inputs.review_verify }}
        INPUT_REVIEW_MAX_FINDINGS: ${{ inputs.review_max_findings }}
        INPUT_REVIEW_IGNORE: ${{ inputs.review_ignore }}
        INPUT_REVIEW_OUTSIDERS: ${{ inputs.review_outsiders }}
        INPUT_ENABLE_TRIAGE: ${{ inputs.enable_triage }}
        INPUT_TRIAGE_MODEL: ${{ inputs.triage_model }}
        INPUT_TRIAGE_ALLOWED_LABELS: ${{ inputs.triage_allowed_labels }}
        INPUT_TRIAGE_BOT_LOGINS: ${{ inputs.triage_bot_logins }}
        INPUT_TRIAGE_MAX_FAILED_ATTEMPTS: ${{ inputs.triage_max_failed_attempts }}
        INPUT_TRIAGE_RUN_LABEL: ${{ inputs.triage_run_label }}
        INPUT_TRIAGE_LABEL_NEEDS_TRIAGE: ${{ inputs.triage_label_needs_triage }}
        INPUT_TRIAGE_LABEL_NEEDS_REPRODUCTION: ${{ inputs.triage_label_needs_reproduction }}
        INPUT_TRIAGE_LABEL_UNABLE_TO_REPRODUCE: ${{ inputs.triage_label_unable_to_reproduce }}
        INPUT_TRIAGE_LABEL_UNABLE_TO_FIX: ${{ inputs.triage_label_unable_to_fix }}
        INPUT_TRIAGE_LABEL_NEEDS_MAINTAINER: ${{ inputs.triage_label_needs_maintainer }}
        INPUT_TRIAGE_LABEL_FIX_PROPOSED: ${{ inputs.triage_label_fix_proposed }}
        INPUT_TRIAGE_LABEL_NOT_ACTIONABLE: ${{ inputs.triage_label_not_actionable }}
        INPUT_TRIAGE_LABEL_SKIPPED: ${{ inputs.triage_label_skipped }}
        INPUT_TRIAGE_LABEL_FAILED: ${{ inputs.triage_label_failed }}
        INPUT_SHELL_SANDBOX_IMAGE: ${{ inputs.shell_sandbox_image }}
        INPUT_SHELL_SANDBOX_NETWORK: ${{ inputs.shell_sandbox_network }}
        INPUT_MCP_SANDBOX_NETWORK: ${{ inputs.mcp_sandbox_network }}
        # end generated variables

    - name: End the comment of a run that could not
      if: always() && steps.run.outputs.run_folder != '' && (cancelled() || steps.run.outcome != 'success')
      shell: bash
      run: exec "$HUBHAND" action --after-kill "$RUN_FOLDER"
      env:
        HUBHAND: ${{ steps.install.outputs.path }}
        RUN_FOLDER: ${{ steps.run.outputs.run_folder }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github_token }}
        INPUT_APP_ID: ${{ inputs.app_id }}
        INPUT_APP_PRIVATE_KEY: ${{ inputs.app_private_key }}

    # GitHub Enterprise Server cannot take this upload, which must not fail the job.
    - name: Upload the audit record
      if: always() && steps.run.outputs.run_folder != ''
      continue-on-error: true
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.run.outputs.audit_artifact }}
        path: ${{ steps.run.outputs.run_folder }}/artifact
        if-no-files-found: ignore
