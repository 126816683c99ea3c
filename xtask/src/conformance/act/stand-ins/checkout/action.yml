name: checkout
description: Stands in for actions/checkout under act, and leaves credentials the way it does.
inputs:
  repository:
    default: ${{ github.repository }}
  ref:
    default: ""
  token:
    default: ${{ github.token }}
  fetch-depth:
    default: "1"
  persist-credentials:
    default: "true"
runs:
  using: composite
  steps:
    - shell: bash
      env:
        REPOSITORY: ${{ inputs.repository }}
        REF: ${{ inputs.ref }}
        TOKEN: ${{ inputs.token }}
        DEPTH: ${{ inputs.fetch-depth }}
        PERSIST: ${{ inputs.persist-credentials }}
      run: |
        [ -n "$TOKEN" ] || { echo "::error::Input required and not supplied: token"; exit 1; }
        credentials=$RUNNER_TEMP/git-credentials-checkout.config
        basic=$(printf 'x-access-token:%s' "$TOKEN" | base64 -w 0)
        git config --file "$credentials" "http.$GITHUB_SERVER_URL/.extraheader" "AUTHORIZATION: basic $basic"
        depth=()
        [ "$DEPTH" = 0 ] || depth=(--depth "$DEPTH")
        git clone --quiet --config "include.path=$credentials" "${depth[@]}" "$GITHUB_SERVER_URL/$REPOSITORY.git" .
        if [ -n "$REF" ]; then
          git fetch --quiet "${depth[@]}" origin "$REF"
          git checkout --quiet --detach FETCH_HEAD
        fi
        if [ "$PERSIST" = false ]; then
          git config --unset include.path
          rm "$credentials"
        fi
