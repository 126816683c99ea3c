#!/usr/bin/env bash
# Packs a built hubhand as a release: the archive that the Action downloads, its checksum, and the npm packages.
set -euo pipefail

[ $# -eq 3 ] || { echo "Usage: scripts/package.sh PROGRAM TARGET FOLDER" >&2; exit 2; }
program=$1 target=$2
case $target in
  x86_64-unknown-linux-musl) os=linux cpu=x64 ;;
  aarch64-unknown-linux-musl) os=linux cpu=arm64 ;;
  x86_64-apple-darwin) os=darwin cpu=x64 ;;
  aarch64-apple-darwin) os=darwin cpu=arm64 ;;
  *) echo "$target is not a release target. docs/install.md lists them." >&2; exit 2 ;;
esac
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$3"
out=$(cd "$3" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

version=$("$program" --version)
version=${version#hubhand }
install -m 755 "$program" "$work/hubhand"
cp "$root/LICENSE" "$root/CHANGELOG.md" "$work"
"$program" man --directory "$work/man"
mkdir "$work/completions"
"$program" completions bash >"$work/completions/hubhand.bash"
"$program" completions zsh >"$work/completions/_hubhand"
"$program" completions fish >"$work/completions/hubhand.fish"

archive=hubhand-$version-$target.tar.gz
# macOS's tar would add a hidden file for each extended attribute.
COPYFILE_DISABLE=1 tar -czf "$out/$archive" -C "$work" hubhand LICENSE CHANGELOG.md man completions
(cd "$out" && shasum -a 256 "$archive" >"$archive.sha256")

# npm takes provenance only from the repository that a package names.
pack() {
  if [ -n "${GITHUB_REPOSITORY:-}" ]; then npm pkg set "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"; fi
  npm pack --silent --pack-destination "$out" >/dev/null
}
cd "$work"
cat >package.json <<JSON
{
  "name": "hubhand-$os-$cpu",
  "version": "$version",
  "description": "The hubhand program for $os on $cpu",
  "license": "MIT",
  "os": ["$os"],
  "cpu": ["$cpu"],
  "files": ["hubhand"]
}
JSON
pack
cp "$root/npm/package.json" "$root/npm/hubhand.mjs" "$root/npm/README.md" .
rm hubhand
npm pkg set "version=$version" optionalDependencies.hubhand-{linux,darwin}-{x64,arm64}="$version"
pack
echo "$out/$archive"
