# A tag vX.Y.Z that matches Cargo.toml publishes what scripts/install.sh downloads.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: cargo build --release --locked --package hubhand --target "$TARGET"
        env:
          CC_aarch64_unknown_linux_musl: musl-gcc
          # What `hubhand init` and `hubhand compile` pin.
          HUBHAND_ACTION_REF: ${{ github.repository }}@${{ github.sha }}
      - name: Check and pack
        run: |
          program=target/$TARGET/release/hubhand
          [ "$("$program" --version)" = "hubhand ${GITHUB_REF_NAME#v}" ] || { echo "::error::The tag is not Cargo.toml's version."; exit 1; }
          if [ "$RUNNER_OS" = Linux ]; then file "$program" | grep -E "statically linked|static-pie"; fi
          scripts/package.sh "$program" "$TARGET" dist
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write # the release
      attestations: write
      id-token: write # signs the provenance, and logs in to npm
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: built
      - uses: actions/attest-build-provenance@977bb373ede98d70efdf65b84cb5f73e068dcc2a # v3.0.0
        with:
          subject-path: built/*/*.tar.gz
      - name: Publish the archives
        run: |
          tar -xzf built/x86_64-unknown-linux-musl/*.tar.gz CHANGELOG.md
          awk '/^## / { count++; next } count == 1' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file notes.md built/*/*.tar.gz built/*/*.sha256
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
      # Set the variable once npm trusts this workflow for all five packages. The launcher goes last.
      - if: vars.PUBLISH_TO_NPM == 'true'
        name: Publish to npm
        run: |
          for package in built/*/hubhand-{linux,darwin}-*.tgz "built/x86_64-unknown-linux-musl/hubhand-${GITHUB_REF_NAME#v}.tgz"; do
            npx --yes npm@11.19.1 publish --provenance --access public "./$package"
          done
