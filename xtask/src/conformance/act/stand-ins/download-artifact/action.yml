name: download-artifact
description: Stands in for actions/download-artifact under act. Takes one name.
inputs:
  name:
    required: true
  path:
    default: .
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        DESTINATION: ${{ inputs.path }}
      run: |
        mkdir -p "$DESTINATION"
        cp -R "$STORED_ARTIFACTS/$NAME/." "$DESTINATION"
