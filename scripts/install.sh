#!/usr/bin/env bash
# The Action's first step: finds the hubhand of the Action's own version and writes its path as a step output.
set -euo pipefail

source_folder=$GITHUB_ACTION_PATH
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$source_folder/Cargo.toml" | head -n 1)
work=$(mktemp -d "$RUNNER_TEMP/hubhand-install.XXXXXX")

finish() {
  echo "Using hubhand $version $2."
  echo "path=$1" >>"$GITHUB_OUTPUT"
  exit 0
}

fail() {
  echo "::error::$1"
  exit 1
}

if installed=$(command -v hubhand) && [ "$("$installed" --version)" = "hubhand $version" ]; then
  finish "$installed" "from PATH"
fi

case "$(uname -s) $(uname -m)" in
  "Linux x86_64") target=x86_64-unknown-linux-musl ;;
  "Linux aarch64") target=aarch64-unknown-linux-musl ;;
  "Darwin x86_64") target=x86_64-apple-darwin ;;
  "Darwin arm64") target=aarch64-apple-darwin ;;
  *) fail "hubhand runs on Linux and macOS. Use a runner such as ubuntu-latest." ;;
esac

# A composite step is not told its own repository, but the runner unpacks it under _actions/OWNER/REPO/REF.
if [[ $source_folder =~ /_actions/([^/]+/[^/]+)/ ]]; then
  release="$GITHUB_SERVER_URL/${BASH_REMATCH[1]}/releases/download/v$version"
  archive="hubhand-$version-$target.tar.gz"
  cd "$work"
  if curl --fail --silent --show-error --location --retry 3 --remote-name-all "$release/$archive" "$release/$archive.sha256" &&
    [ -s "$archive" ]; then
    expected=$(cut -d ' ' -f 1 "$archive.sha256")
    if command -v sha256sum >/dev/null; then actual=$(sha256sum "$archive"); else actual=$(shasum -a 256 "$archive"); fi
    [ "${actual%% *}" = "$expected" ] ||
      fail "$archive does not match its published checksum, so it was not run. Run the job again, and report it if it recurs."
    tar -xzf "$archive"
    finish "$work/hubhand" "from its release"
  fi
fi

command -v cargo >/dev/null ||
  fail "No release of hubhand $version could be downloaded, and cargo is not here to build it. Pin the action to a released version, or install Rust in an earlier step."
echo "No release of hubhand $version could be downloaded. Building it takes a few minutes."
cd "$source_folder"
cargo build --release --locked --package hubhand --target-dir "$work"
finish "$work/release/hubhand" "built from source"
