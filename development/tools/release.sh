#!/bin/sh
# The steps of .goreleaser.yaml that other tools take: Helm packs the chart, and Buildah builds the image with no engine.
# Without REGISTRY there is no image, and the chart names none.
set -eu

step=$1 version=$2
image="${REGISTRY:-}/trino-rollout:$version"

# A store of its own, which goes with dist/, so that no earlier build's platforms linger in the image.
own_buildah() { flock dist/buildah.lock buildah --root "$PWD/dist/buildah" --runroot "$PWD/dist/buildah/run" --storage-driver vfs "$@"; }

case "$step" in
chart)
	# This step comes first, and the builds take minutes.
	if [ -n "${REGISTRY:-}" ] && ! command -v buildah >/dev/null; then
		echo "install buildah, which builds the image, or leave REGISTRY out" >&2
		exit 1
	fi
	rm -rf bin/chart
	mkdir -p bin/chart
	cp -R charts/trino-rollout LICENSE bin/chart/
	mv bin/chart/LICENSE bin/chart/trino-rollout/
	sed "s|^image: .*|image: \"${REGISTRY:+$image}\"|" charts/trino-rollout/values.yaml >bin/chart/trino-rollout/values.yaml
	helm package bin/chart/trino-rollout --version "$version" --app-version "$version" --destination bin/chart
	;;
binary)
	os=$3 arch=$4
	install -m 755 "$5" "dist/trino-rollout-$os-$arch"
	[ "$os" = linux ] && [ -n "${REGISTRY:-}" ] || exit 0
	flock dist/buildah.lock install -m 644 "${CA_BUNDLE:?found no CA roots: name a PEM file}" dist/ca-certificates.crt
	own_buildah build --platform "linux/$arch" --manifest trino-rollout .
	own_buildah manifest push --all trino-rollout "oci-archive:dist/image.tar:$version"
	;;
push)
	own_buildah manifest push --all trino-rollout "docker://$image"
	helm push "bin/chart/trino-rollout-$version.tgz" "oci://$REGISTRY/charts"
	;;
*)
	echo "usage: $0 chart|binary|push VERSION" >&2
	exit 2
	;;
esac
