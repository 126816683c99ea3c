name: upload-artifact
description: Stands in for actions/upload-artifact, whose current versions act cannot serve. Takes one path.
inputs:
  name:
    default: artifact
  path:
    required: true
  if-no-files-found:
    default: warn
  overwrite:
    default: "false"
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        SOURCE: ${{ inputs.path }}
        IF_NONE: ${{ inputs.if-no-files-found }}
        OVERWRITE: ${{ inputs.overwrite }}
      run: |
        if [ -z "$(find "$SOURCE" -type f 2>/dev/null)" ]; then
          [ "$IF_NONE" != error ]
          exit
        fi
        [ "$OVERWRITE" = false ] || rm -rf "${STORED_ARTIFACTS:?}/$NAME"
        mkdir "$STORED_ARTIFACTS/$NAME"
        if [ -d "$SOURCE" ]; then SOURCE=$SOURCE/.; fi
        cp -R "$SOURCE" "$STORED_ARTIFACTS/$NAME"
