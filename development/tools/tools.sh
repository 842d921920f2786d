#!/bin/sh
# Prints the directories that hold a tool set's programs, joined by colons:
#
#   PATH="$(development/tools/tools.sh kubernetes):$PATH"
#
# A set that is whole on PATH, and suitable, is used as it is. Otherwise its
# pinned version is installed from conda-forge into the user's cache, once.
set -eu

cache="${XDG_CACHE_HOME:-$HOME/.cache}"
suitable() { true; }

case "${1:-}" in
kubernetes)
	version=${KUBERNETES_VERSION:-1.34.3}
	programs="etcd kube-apiserver kube-controller-manager kube-scheduler kubectl"
	packages="kubernetes-server=$version kubernetes-client=$version etcd=3.4.16"
	suitable() { [ -z "${KUBERNETES_VERSION:-}" ]; }
	;;
node)
	version=1.8.4 programs=coredns packages="coredns=$version cni-plugins=1.3.0"
	# The node takes the whole directory, with the CNI plugins.
	suitable() { false; }
	;;
trino) version=434 programs=trino-server packages="trino-server=$version" ;;
java)
	version=25.0.2 programs="java javac jar" packages="openjdk=$version"
	PATH="${JAVA_HOME:+$JAVA_HOME/bin:}$PATH"
	suitable() { javac -version 2>&1 | grep -q '^javac 25'; }
	;;
maven) version=3.9.16 programs=mvn packages="maven=$version openjdk=25.0.2" ;;
python)
	version=3.12.15 programs=python3 packages="python=$version pip"
	suitable() { python3 -c 'import pip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }
	;;
postgresql)
	version=18.6 programs="initdb postgres psql" packages="postgresql=$version"
	# It refuses to run as root, and the user "nobody" cannot reach root's home.
	# In the real node's namespaces root goes by another ID, and finds the same copy.
	if [ "$(id -u)" -eq 0 ] || [ -d "/var/cache/trino-rollout/$1-$version" ]; then
		cache=/var/cache
		suitable() { case "$(command -v postgres)" in "$HOME"/*) false ;; esac; }
	fi
	;;
helm) version=4.2.0 programs=helm packages="kubernetes-helm=$version" ;;
goreleaser) version=2.11.2 programs="goreleaser helm" packages="goreleaser=$version kubernetes-helm=4.2.0" ;;
bubblewrap) version=0.11.1 programs=bwrap packages="bubblewrap=$version" ;;
golangci-lint) version=2.12.2 programs=golangci-lint packages="golangci-lint=$version" ;;
prometheus) version=2.34.0 programs=prometheus packages="prometheus=$version" ;;
*)
	echo "usage: $0 kubernetes|node|helm|goreleaser|bubblewrap|trino|java|maven|python|postgresql|golangci-lint|prometheus" >&2
	exit 2
	;;
esac
prefix="$cache/trino-rollout/$1-$version"

on_path() {
	dirs=
	for program in $programs; do
		path=$(command -v "$program") || return 1
		case ":$dirs:" in
		*":${path%/*}:"*) ;;
		*) dirs="${dirs:+$dirs:}${path%/*}" ;;
		esac
	done
	suitable && echo "$dirs"
}

cached() {
	for program in $programs; do
		[ -x "$prefix/bin/$program" ] || return 1
	done
	echo "$prefix/bin"
}

if on_path || cached; then
	exit 0
fi
installer=$(command -v micromamba || command -v conda) || {
	echo "install micromamba or conda, or put these on PATH: $programs (conda-forge: $packages)" >&2
	exit 1
}
echo "installing $packages into $prefix" >&2
rm -rf "$prefix"
# shellcheck disable=SC2086 # One argument per package.
"$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge $packages >&2
cached || {
	echo "$packages did not bring all of: $programs" >&2
	exit 1
}
