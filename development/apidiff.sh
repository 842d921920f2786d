#!/bin/sh
# Fails if the Go API under pkg/ would break a program that compiles against the release.
set -eu
cd "$(dirname "$0")/.."

release=f11f265156a388aa30f490a8945056a5a4063ecb
apidiff=golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f

if ! git cat-file -e "$release" 2>/dev/null && ! git fetch --quiet --no-tags origin "$release"; then
	echo "the API cannot be checked without commit $release; get it with: git fetch --unshallow" >&2
	exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git archive "$release" go.mod go.sum pkg | tar -x -C "$work"
GOBIN=$work go install "$apidiff"

packages=$(go list -m)/pkg
(cd "$work" && ./apidiff -m -w released.api "$packages")
# It exits with 0 whatever it finds.
breaks=$("$work/apidiff" -m -incompatible "$work/released.api" "$packages" 2>"$work/log") || {
	cat "$work/log" >&2
	exit 1
}
if [ -n "$breaks" ]; then
	printf 'These changes break the released API:\n%s\n' "$breaks" >&2
	exit 1
fi
echo "pkg/ is compatible with $release"
