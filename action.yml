name: hubhand
description: A GitHub agent that plans, edits, runs your toolchain in a sandbox and opens a pull request.
branding:
  icon: git-pull-request
  color: purple

inputs:
  # begin generated inputs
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
        # end generated variables

    - name: End the comment of a killed run
      if: always() && steps.run.outputs.run_folder != '' && steps.run.outputs.status == ''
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
