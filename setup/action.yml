name: Set up hubhand
description: Installs the hubhand of this commit's version, for the jobs of a compiled workflow file.
outputs:
  path:
    description: The program's path.
    value: ${{ steps.install.outputs.path }}
runs:
  using: composite
  steps:
    - id: install
      name: Install hubhand
      shell: bash
      run: |
        export GITHUB_ACTION_PATH="$GITHUB_ACTION_PATH/.."
        bash "$GITHUB_ACTION_PATH/scripts/install.sh"
